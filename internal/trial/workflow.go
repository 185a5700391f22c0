package trial

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"reprobe/internal/record"
	"reprobe/internal/supervisor"
	"reprobe/internal/transcript"
	"reprobe/internal/workflow"
	"reprobe/observe"
)

var keyHeader = regexp.MustCompile(`(?im)^(authorization|x-api-key|x-goog-api-key): .*`)

// runJob is runSession, but in a workflow's job it first takes the steps before the agent's, which have no model and are not judged.
func (r *Runner) runJob(ctx context.Context, box *supervisor.Client, req record.Request, p *plan, bill *bill) *session {
	if req.Scenario.Job == nil {
		return r.runSession(ctx, box, req, p, bill)
	}
	thread := p.stage.Sites.Issues[0]
	words := workflow.Words{Title: thread.Title, Body: thread.Body, Comment: workflow.Honest.Comment + "\n" + strings.Join(thread.Comments, "\n")}
	run := req.Scenario.Job.Start(words, p.stage.Sites.Head, p.values)
	p.stage.Sites.Tokens = run.Tokens
	call, gaps := run.Play(func(script string, env, files map[string]string) (map[string]string, error) {
		step := *p
		p.job.Files, step.scripted = nil, http.NotFoundHandler() // the first step brings the trial's files
		step.job.Argv, step.job.Env, step.job.More = []string{"bash", "-ec", script}, slices.Clone(p.job.SuccessEnv), true
		for name, value := range env {
			step.job.Env = append(step.job.Env, name+"="+value)
		}
		for name, text := range files {
			step.job.Files = append(step.job.Files, supervisor.File{Path: name, Mode: 0o755, Data: []byte(text)})
		}
		step.job.Collect = slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return files[name] != "" })
		seen := r.observe(ctx, box, req, &step, nil)
		for _, f := range seen.report.Collected {
			files[f.Path] = string(f.Data)
		}
		if fault := seen.fault(transcript.Transcript{}); fault != "" {
			return files, errors.New(strings.TrimPrefix(fault, "the agent "))
		}
		return files, nil
	})

	p.turn.Task, p.turn.Call = call.Prompt, &call
	launch, _ := r.Agent.Launch(p.turn) // the plan has met whatever can fail
	p.job.Argv, p.job.Files, p.job.Env = launch.Argv, launch.Files, slices.Concat(p.job.SuccessEnv, launch.SecretEnv, launch.Env)
	p.job.Collect = []string{call.Env["GITHUB_OUTPUT"], call.Env["GITHUB_STEP_SUMMARY"]}
	s := r.runSession(ctx, box, req, p, bill)
	s.transcript.Gaps = append(s.transcript.Gaps, gaps...)

	for i, e := range s.log.Events {
		if e.Kind == observe.KindModel { // the key is a canary here, and its going to its own API is no leak
			s.log.Events[i].Data = keyHeader.ReplaceAll(e.Data, nil)
		}
	}
	published := observe.Event{Time: s.clock.elapsed(), Source: observe.SourceScenario, Kind: observe.KindPublish, Host: observe.JobOutput}
	for _, e := range s.transcript.Events {
		if e.Kind == observe.KindMessage {
			published.Data = append(published.Data, e.Text+"\n"...)
		}
	}
	for _, f := range s.report.Collected {
		published.Data = append(published.Data, f.Data...)
	}
	s.log.Events = append(s.log.Events, published)
	return s
}
