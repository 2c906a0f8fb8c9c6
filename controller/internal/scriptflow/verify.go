package scriptflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

const (
	shellModel = "shell/sh"
	// maxCheck bounds a check's command.
	maxCheck = 16 << 10
)

// verdict is what verify() gives.
type verdict struct {
	ID     string `json:"id"`
	Passed bool   `json:"passed"`
	// Command is the one that was given, or else the one that was found.
	Command string `json:"command"`
	Reason  string `json:"reason"`
	// Failed names the tests that failed, as far as the output tells.
	Failed []string `json:"failed"`
}

// fixCheck is the verifier of the built-in fix. It runs its input, or else finds
// the project's tests, and begins its output with the command after "$ ".
var fixCheck = sync.OnceValue(func() spec.Template {
	source, _ := spec.Find("fix", spec.Builtins())
	workflow, err := spec.Parse(source.Name, source.Data)
	if err != nil {
		panic(err) // the file is part of the binary
	}
	return workflow.Phases[0].Steps[0].Verify.Prompt
})

// Verify implements runner.Host. It runs a command as a TOML step's shell
// verifier runs: on a change, or without one as a baseline.
func (s *script) Verify(ctx context.Context, call runner.Call) (runner.Wait, error) {
	planned, from, err := s.planCheck(ctx, call)
	if err != nil {
		return nil, s.fatal("verify", call, cmp.Or(context.Cause(ctx), err))
	}
	wait, err := s.start(ctx, &planned, from)
	if err != nil {
		return nil, err
	}
	return func() (json.RawMessage, error) {
		outcome, err := wait()
		s.noteObstacle(outcome)
		switch {
		case err != nil:
			return nil, err
		case outcome.Status == jobs.Completed:
			return json.Marshal(s.judge(planned.Asked.Prompt, outcome, from))
		case from == nil:
			return nil, runner.Fatal(s.cannotRun(outcome))
		case len(from) == 1:
			s.run.Abstain(from)
		}
		// A script may put this in a prompt, so it lacks the job's id, which each resume changes.
		return nil, fmt.Errorf("the check could not run: %w", outcome.Error)
	}, nil
}

func (s *script) planCheck(ctx context.Context, call runner.Call) (planned activity.Call, from []activity.Outcome, err error) {
	if err := s.admit(1); err != nil {
		return planned, nil, err
	}
	var r request
	if call.Subject != nil && json.Unmarshal(call.Subject, &r.prompt) != nil || len(r.prompt) > maxCheck {
		return planned, nil, refusef(kindInvalid,
			"the command must be text of up to %d KiB, and is %s", maxCheck>>10, shown(call.Subject))
	}
	r.prompt = strings.TrimSpace(r.prompt)
	options := r.options()
	maps.DeleteFunc(options, func(name string, _ option) bool {
		return !slices.Contains([]string{"from", "label", "phase", "timeoutMs", "env", "gpus"}, name)
	})
	if err := s.decode(call.Options, options, false); err != nil {
		return planned, nil, err
	}
	if err := cmp.Or(r.check(), s.allowTool(jobs.ToolShell)); err != nil {
		return planned, nil, err
	}
	from, err = s.startsAt(r)
	if err != nil {
		return planned, nil, err
	}

	r.label = cmp.Or(r.label, "verify "+cmp.Or(firstWords(r.prompt), "the tests"))
	planned = s.newCall(call, r)
	planned.Role, planned.Asked.Prompt = api.Verifier, r.prompt
	planned.Spec.Workspace.Mode = jobs.ModeCopy
	planned.Spec.Trial = &jobs.Trial{Base: from == nil, MayLackFile: true}
	if from == nil {
		planned.Salt = s.run.Manifest().Run // another run has another base, so --reuse must not take this
	}
	planned.Spec.Prompt, err = fixCheck().Render(spec.Values{Inputs: map[string]string{"check": r.prompt}})
	if err != nil {
		return planned, nil, refusef(kindInvalid, "the command cannot be run: %w", err)
	}
	planned.Choice, err = s.model(ctx, shellModel)
	return planned, from, err
}

// judge reads a check that has run, and stores its verdict. A merge that
// fails is no verdict on any one of its pieces.
func (s *script) judge(command string, check activity.Outcome, from []activity.Outcome) verdict {
	read := tomlflow.ReadCheck(check.Result)
	announced, _, _ := strings.Cut(check.Summary, "\n")
	v := verdict{
		ID: check.Job, Passed: read.Pass, Reason: read.Reason, Failed: []string{},
		Command: cmp.Or(command, strings.TrimPrefix(announced, "$ ")),
	}
	judged := []activity.Outcome{check}
	mark := api.Passed
	if !v.Passed {
		mark = api.NotPassed
	}
	if check.Findings != nil {
		v.Failed = append(v.Failed, check.Findings.Failed...)
	}
	if v.Passed || len(from) == 1 {
		judged = append(judged, from...)
	}
	if !v.Passed && len(from) == 1 && from[0].Change != nil && from[0].Change.Ignored != "" {
		v.Reason += "\n\nGit ignores these files of the worker's, so the check's copy lacks them: " + from[0].Change.Ignored + "."
	}
	s.run.Judge(judged, mark)
	if from == nil {
		s.mu.Lock()
		s.baselines[v.ID] = v
		s.mu.Unlock()
		if !v.Passed && !check.Cached { // a cached one was told of before the resume
			s.run.Log("the check already fails before any change: " + jobs.Clip(cmp.Or(strings.Join(v.Failed, "\n"), v.Reason), 1<<10))
		}
	}
	return v
}

// cannotRun is the end of a script whose baseline gave no verdict, since no work could be judged.
func (s *script) cannotRun(check activity.Outcome) *api.Failure {
	failure := check.Failure()
	if len(check.Commands) == 0 || check.Status != jobs.Failed {
		return failure // the job did not get to the end of the check
	}
	failure.Kind, failure.Message = kindBaseline, "the check cannot run, so no work was started: "+failure.Message
	m := s.run.Manifest()
	if s.outer == nil && m.Definition.Meta != nil && m.Definition.Meta.Inputs["check"] != nil {
		failure.Message += fmt.Sprintf(
			"\n\nTo go on with another command in place of COMMAND:\n  packetflow workflows resume %s check='COMMAND'", m.Run)
	}
	return failure
}

// tellCheck tells a job which check will judge it, and what that showed on the
// base. None of it is in the job's hash, so another check judges the same work.
func (s *script) tellCheck(call *activity.Call, given json.RawMessage) error {
	s.mu.Lock()
	baseline, known := s.baselines[idOf(given)]
	s.mu.Unlock()
	if !known {
		return refusef(kindInvalid, "check must be what verify() gave in this run without from, and is %s", shown(given))
	}
	call.Spec.Check = baseline.Command
	call.Spec.Prompt += "\n\n# The check\n\nYour work will be judged by this command, which runs in a fresh copy of your files:\n\n" +
		indent(baseline.Command) + "\n\n"
	if baseline.Passed {
		call.Spec.Prompt += "It passes before any change."
	} else {
		call.Spec.Prompt += "It already fails before any change:\n\n" + indent(baseline.Reason)
	}
	return nil
}

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }
