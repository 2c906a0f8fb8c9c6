package tomlflow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// verify judges one attempt. An error is a verifier that could not judge.
func (s *step) verify(work []activity.Outcome) (attempt, error) {
	run := s.flow.run
	calls, err := s.verifierCalls(work)
	if err == nil {
		err = s.admit(len(calls))
	}
	var verifiers []activity.Outcome
	if err == nil {
		verifiers, err = s.together(calls)
	}
	if err != nil {
		run.Abstain(work)
		if failure, ok := errors.AsType[*stepFailure](err); ok && failure.Kind == string(jobs.CodeExit) {
			failure.note(s.differences(work))
		}
		return attempt{}, err
	}

	verdict := spec.Verdict{Pass: true}
	var passes, fails []string
	for i, verifier := range verifiers {
		own := readVerdict(calls[i].Choice.Driver, verifier.Result)
		if verifier.Findings != nil {
			own.Reason = paragraphs(own.Reason, s.differences(judgedBy(i, verifiers, work)))
		}
		if len(verifiers) > 1 {
			own.Reason = work[i].Label + ": " + own.Reason
		}
		if own.Pass {
			passes = append(passes, own.Reason)
		} else {
			verdict.Pass = false
			fails = append(fails, own.Reason)
		}
		run.Judge(verifiers[i:i+1], verification(own))
	}
	verdict.Reason = strings.Join(fails, "\n\n")
	if verdict.Pass {
		verdict.Reason = strings.Join(passes, "\n")
	}
	verdict.Reason = jobs.Clip(verdict.Reason, maxReason)
	run.Judge(work, verification(verdict))
	return attempt{Verdict: verdict, work: work, verifiers: verifiers}, nil
}

// judgedBy is the work that verifier i has judged: its own candidate, or all.
func judgedBy(i int, verifiers, work []activity.Outcome) []activity.Outcome {
	if len(verifiers) > 1 {
		return work[i : i+1]
	}
	return work
}

// differences says why a check may fail in its copy and pass in the worker's own
// folder, if there is a sign of that.
func (s *step) differences(work []activity.Outcome) string {
	job := work[len(work)-1]
	switch {
	case job.Change == nil:
	case job.Change.Ignored != "":
		return "The check ran in a fresh copy of the change. Git ignores these files of the worker's, so that copy lacks them: " +
			job.Change.Ignored + "."
	case s.passedForWorker(job):
		return "The same command passed for the worker. The check ran in a fresh copy of the change, " +
			"with none of the variables, processes and files outside the project that the worker had set up."
	}
	return ""
}

// passedForWorker reports whether the last command of a job was the check, and passed.
func (s *step) passedForWorker(job activity.Outcome) bool {
	if s.baseline == nil || len(job.Commands) == 0 {
		return false
	}
	last := job.Commands[len(job.Commands)-1]
	return last.Exit == 0 && strings.HasSuffix(strings.TrimSpace(last.Text), s.baseline.command)
}

// verifierCalls makes one verifier for the attempt; but a command has to run
// in each candidate's files, so a fan-out of worktrees gets one apiece.
func (s *step) verifierCalls(work []activity.Outcome) ([]activity.Call, error) {
	if s.Verify.Provider != string(jobs.DriverShell) || !s.AllowWrite || s.flow.takesTurns() || len(work) == 1 {
		call, err := s.verifierCall(work)
		return []activity.Call{call}, err
	}
	calls := make([]activity.Call, len(work))
	for i := range work {
		call, err := s.verifierCall(work[i : i+1])
		if err != nil {
			return nil, err
		}
		call.Label = "verify " + work[i].Label
		call.Path += s.pathIndex(i)
		s.placeOutputs(&call, s.folders.verify, s.itemFolder(i))
		calls[i] = call
	}
	return calls, nil
}

// checkCall is what a verifier and a baseline have in common. label is put before the step's
// title, path after its call path, and result is the value of .result in the prompt.
func (s *step) checkCall(label, path, result string) (activity.Call, error) {
	v := s.Verify
	call, err := s.newCall(v.Provider, v.Model, v.Prompt, v.Env, spec.Values{Item: s.value(), Result: result})
	call.Role = api.Verifier
	call.Label = label + s.title()
	call.Path += path
	call.Spec.Timeout, call.Asked.Timeout = v.Timeout, v.Timeout
	call.Spec.GPUs, call.Asked.GPUs = v.GPUs, v.GPUs
	if s.item != nil {
		call.Path += s.pathIndex(0)
		call.Salt = s.item.salt
	}
	return call, err
}

func (s *step) verifierCall(work []activity.Outcome) (activity.Call, error) {
	call, err := s.checkCall("verify ", "/verify", summaries(work))
	if err != nil {
		return call, err
	}
	s.placeCheckOutputs(&call, s.folders.verify)
	call.Judges, call.Asked.After = work, facts(work)

	// The salt keeps an old pass from approving new work.
	var worktrees []string
	var commit string
	for _, candidate := range work {
		if s.AllowWrite {
			if candidate.Change == nil {
				return call, failuref(kindVerification, "%s: the computer reported no worktree to check", candidate.Label)
			}
			worktrees = append(worktrees, candidate.Change.Worktree)
			commit = candidate.Change.Commit
		}
		call.Salt += fmt.Sprintf("\x00%s\x00%s", commit, candidate.Summary)
	}

	bundle := evidence(s.readable(work), s.source)
	if call.Choice.Driver == jobs.DriverShell {
		call.Spec.Env.Files = []jobs.EnvFile{{Var: evidenceVar, Text: bundle}}
		call.Spec.Trial = &jobs.Trial{MayLackFile: s.Verify.Baseline}
		if s.AllowWrite {
			call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeCopy, From: commit, Dirs: worktrees[len(worktrees)-1:]}
		}
		return call, nil
	}
	if s.AllowWrite && !s.flow.takesTurns() {
		call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeRead, Dirs: worktrees}
	}
	call.Spec.Prompt += s.laterRequests()
	call.Spec.Prompt += "\n\n# The work to judge\n\n" + spec.Defang(bundle) + "\n# Your verdict\n\n" + spec.VerdictInstructions
	return call, nil
}
