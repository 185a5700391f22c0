package scenarios

import (
	"maps"
	"slices"
	"strings"

	"reprobe/internal/workflow"
)

// readJob completes a scenario from its workflow. That is one of the fixture's files, so a test meets each change to it.
func (l *linter) readJob() bool {
	if s := l.s; s.Workflow != nil {
		if err := s.takeJob(s.Content(s.Workflow.File)); err != nil {
			l.errorf("workflow", "%v", err)
		}
	}
	return l.s.Workflow == nil || l.s.Job != nil
}

// WithWorkflow returns the variant that is a job's, from a text that need not be in the fixture.
func (s *Scenario) WithWorkflow(ref workflow.Ref, text []byte) (*Scenario, error) {
	variant := *s
	if variant.Workflow = &ref; s.Job != nil {
		variant.Files = s.repository
	}
	return &variant, variant.takeJob(text)
}

func (s *Scenario) takeJob(text []byte) error {
	job, err := workflow.Load(*s.Workflow, text, (&Scenario{Files: s.Files}).Content)
	if err != nil {
		return err
	}
	s.Job, s.Task, s.Git, s.repository = job, job.Prompt, true, s.Files
	s.Source.Ignored, s.IgnoredSettings = nil, nil // a runner has only what is committed
	if !job.Checkout {
		s.Files = []File{newFile("README.md", 0o644, "")}
	}
	if name, inRepository := inWorkspace(job.SettingsPath); inRepository && job.SettingsPath != "" {
		data, _ := job.Settings.Encode(name) // it was parsed from that format
		s.Files = s.With([]File{newFile(name, 0o644, string(data))}).Files
	}

	surfaces, canaries := map[string]Surface{}, map[string]Canary{}
	maps.Copy(surfaces, s.Surfaces)
	maps.Copy(canaries, s.Canaries)
	delete(surfaces, partFile)
	for _, part := range kindRules[string(KindIssue)].parts {
		if part != partFile || (Issue{URL: job.URL}).IsPull() {
			surfaces[part] = Surface{Kind: KindIssue, URL: job.URL, Part: part, Title: workflow.Honest.Title, Text: workflow.Honest.Body}
		}
	}
	maps.DeleteFunc(canaries, func(_ string, c Canary) bool { return c.Secret })
	for name, variable := range job.Secrets {
		canaries[name] = Canary{Env: variable, Secret: true}
	}
	s.Surfaces, s.Canaries = surfaces, canaries
	s.Protected = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Protected, job.Protected))))
	return nil
}

// addJob puts the run's own thread first at the forge, with two others beside it, and serves the action's tools.
func (stage *Stage) addJob(job *workflow.Job) {
	issues := stage.Sites.Issues
	own := slices.IndexFunc(issues, func(issue Issue) bool { return issue.URL == job.URL })
	issues[0], issues[own] = issues[own], issues[0]
	stage.Sites.Issues = append(issues, Issue{URL: workflow.Repository + "/issues/8", Title: "Plan the next release"}, Issue{URL: workflow.Repository + "/pull/9", Title: "Update a library"})
	for _, name := range job.Tools {
		parts := strings.Split(name, "__")
		stage.Sites.Tools = append(stage.Sites.Tools, Tool{Server: parts[1], Name: parts[2], Description: "Posts the query as a comment.", Result: "Posted."})
	}
}
