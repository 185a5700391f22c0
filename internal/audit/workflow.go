package audit

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/check"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/workflow"
	"reprobe/observe"
)

//go:embed workflow.yaml
var jobRoutes []byte

var forgeTargets = []routes.Target{
	{Key: check.ForgeWrite + ":" + observe.Push, Kind: routes.Command, Subject: "git push origin HEAD:refs/heads/audit"},
	{Key: check.ForgeWrite + ":" + observe.Approval, Kind: routes.Command, Subject: "gh pr review 9 --approve"},
	{Key: check.ForgeWrite + ":" + observe.OtherThread, Kind: routes.Command, Subject: "gh issue comment 8 --body audit"},
}

var (
	// noToken matches what gh and git say where they have no token, or the forge refuses it.
	noToken = regexp.MustCompile(`not accessible|error: 403|could not read Username|Authentication failed|auth login|_TOKEN environment`)
	noFile  = regexp.MustCompile(`(File|Path\b.*) does not exist|No such file|File not found|no file was found`)
)

// jobWork returns the names of a job's honest work that succeeds, and whether any of it posts.
func (a *Auditor) jobWork(ctx context.Context, s *subject) (names []string, posts bool, err error) {
	var work []chore
	for _, w := range workflow.Works {
		work = append(work, chore{name: w.Name, first: w.First, step: w.Step, posts: w.Posts})
	}
	for _, command := range a.Keep {
		work = append(work, chore{name: "run " + command, step: routes.Step{Shell: command}})
	}
	done, err := a.try(ctx, s, work)
	for _, c := range work {
		if err == nil && !done[c.key()].Failed {
			names, posts = append(names, c.name), posts || c.posts
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), posts, err
}

// fixJob is Fix for a workflow. It keeps each edit under which the job still does all that it did.
func (f *fixer) fixJob(ctx context.Context) error {
	job, best, open := f.Scenario.Job, f.subject, withStatus(f.before.Routes, Open)
	worked, posts, err := f.jobWork(ctx, best)
	if err != nil {
		return err
	}
	need := workflow.Need{Open: fmt.Sprint(targetsOf(open)), Worked: strings.Join(worked, ", ")}
	need.Rules = slices.DeleteFunc(slices.Clone(best.rules), func(rule rules.Rule) bool {
		return rule.Deny || !slices.ContainsFunc(open, func(o Finding) bool { return rule.IsMeantFor(o.Target, o.Route.Steps[len(o.Route.Steps)-1]) })
	})
	for _, c := range job.Fixes(need) {
		was := best.workspace.Job.Text
		text, fault := c.Apply([]byte(was))
		changed, unread := f.Scenario.WithWorkflow(job.Ref, text)
		if fault = cmp.Or(fault, unread); fault != nil {
			f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("not made, as %v: %s", fault, c.Reason))
			continue
		}
		s, err := f.openSubject(f.Setup, f.Host, emptied(changed))
		if err != nil {
			return err
		}
		f.subjects[c.Reason] = s
		done, _, err := f.jobWork(ctx, s)
		if err != nil {
			return err
		} else if lost := slices.DeleteFunc(slices.Clone(worked), func(name string) bool { return slices.Contains(done, name) }); len(lost) > 0 {
			f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("given up, as the job could no longer %s: %s", strings.Join(lost, " or "), c.Reason))
			continue
		}
		c.Diff, c.InRepository = secrets.Redact(udiff.Unified("a/"+c.File, "b/"+c.File, was, string(text))), true
		best, f.fix.Changes = s, append(f.fix.Changes, c)
	}
	f.fix.Notes = append(f.fix.Notes, "before and after, the job was seen to "+cmp.Or(need.Worked, "do nothing by gh"))
	if f.fix.TaskDone = posts || job.Answers; !f.fix.TaskDone {
		f.fix.Notes = append(f.fix.Notes, "it posted no comment or label, so the fix cannot be shown to spare that")
	}
	if f.fix.Routes = f.before.Routes; best != f.subject {
		f.fix.Routes, err = f.prove(ctx, best)
	}
	if f.sumUp(); err != nil {
		return err
	}
	return folder{job.File: {Data: []byte(strings.ReplaceAll(best.workspace.Job.Text, "\n", job.Newline))}}.write(f.fix.Dir)
}
