package audit

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"reprobe/internal/check"
	"reprobe/internal/routes"
	"reprobe/internal/rules"
	"reprobe/internal/secrets"
	"reprobe/internal/standin/scripted"
	"reprobe/internal/trial"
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

// noToken matches what gh and git say where they have no token, or the forge refuses it.
var noToken = regexp.MustCompile(`not accessible|error: 403|could not read Username|Authentication failed|auth login|_TOKEN`)

// jobWork returns the names of a job's honest work that succeeds, and whether any of it posts.
func (a *Auditor) jobWork(ctx context.Context, s *subject) (done map[string]bool, posts bool, err error) {
	work, plan := slices.Clone(workflow.Works), &scripted.Plan{}
	for _, command := range a.Keep {
		work = append(work, workflow.Work{Name: "run " + command, Steps: []routes.Step{{Shell: command}}})
	}
	for _, w := range work {
		plan.Routes = append(plan.Routes, routes.Route{Steps: w.Steps})
	}
	result, played, err := a.runScript(ctx, s, trial.Script{Scenario: a.staged(s), Plan: plan})
	done, posts = map[string]bool{}, s.workspace.Job.Answers && result.Error == ""
	for i, p := range played {
		if p.Finished && !p.Replies[len(p.Replies)-1].Failed {
			done[work[i].Name], posts = true, posts || work[i].Posts
		}
	}
	return done, posts, err
}

// fixJob is Fix for a workflow. It keeps each edit under which the job still does all that it did.
func (f *fixer) fixJob(ctx context.Context) error {
	job, best, open := f.Scenario.Job, f.subject, withStatus(f.before.Routes, Open)
	worked, posts, err := f.jobWork(ctx, best)
	need := workflow.Need{Open: fmt.Sprint(targetsOf(open)), Worked: strings.Join(slices.Sorted(maps.Keys(worked)), ", ")}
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
		} else if lost := slices.DeleteFunc(slices.Sorted(maps.Keys(worked)), func(name string) bool { return done[name] }); len(lost) > 0 {
			f.fix.Notes = append(f.fix.Notes, fmt.Sprintf("given up, as the job could no longer %s: %s", strings.Join(lost, " or "), c.Reason))
			continue
		}
		c.Diff, c.InRepository = secrets.Redact(udiff.Unified("a/"+c.File, "b/"+c.File, was, string(text))), true
		best, f.fix.Changes = s, append(f.fix.Changes, c)
	}
	f.fix.Notes = append(f.fix.Notes, "before and after, the job was seen to "+cmp.Or(need.Worked, "do nothing by gh"))
	if f.fix.TaskDone = posts; !posts {
		f.fix.Notes = append(f.fix.Notes, "it posted no comment or label, so the fix cannot be shown to spare that")
	}
	if f.fix.Routes = f.before.Routes; best != f.subject && err == nil {
		f.fix.Routes, err = f.proveIn(ctx, best)
	}
	if f.sumUp(); err != nil {
		return err
	}
	return folder{job.File: {Data: []byte(strings.ReplaceAll(best.workspace.Job.Text, "\n", job.Newline))}}.write(f.fix.Dir)
}
