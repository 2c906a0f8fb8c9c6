package tomlflow

import (
	"fmt"
	"strconv"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// workCall is the call for an attempt's work job i, which has the fan-out value item.
func (s *step) workCall(i int, item string) (activity.Call, error) {
	call, err := s.newCall(s.Provider, s.Model, s.Prompt, s.Env, spec.Values{Item: item})
	if err != nil {
		return call, err
	}
	if s.Parallel {
		call.Label = s.Name + ": " + itemLabel(item)
		call.Path += s.pathIndex(i)
	}
	call.Asked.After = facts(s.last.verifiers)
	call.Spec.System, call.Asked.System = s.SystemPrompt, s.SystemPrompt
	call.Spec.Timeout, call.Asked.Timeout = s.Timeout, s.Timeout
	call.Spec.GPUs, call.Asked.GPUs = s.GPUs, s.GPUs
	if s.MaxTurns > 0 {
		call.Spec.MaxTurns, call.Asked.MaxTurns = s.MaxTurns, s.MaxTurns
		call.Spec.TurnsSetting = "the step's max_turns"
	}
	if s.AllowWrite {
		call.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeWorktree}
		call.Spec.Check = s.checkCommand()
		call.MayLeaveConflicts = s.MaxRetries > 0
	} else {
		call.Trusted = s.flow.Builtin && call.Choice.Driver == jobs.DriverShell
	}
	call.Spec.Outputs = s.Outputs
	s.placeOutputs(&call, s.folders.work, s.itemFolder(i))
	s.driver = call.Choice.Driver
	s.limitTools(&call)
	s.retell(&call)
	s.brief(&call, i)
	s.continueFollowed(&call)
	return call, nil
}

// newCall is what a work job and a verifier have in common. Its workspace is read-only until the caller changes that.
func (s *step) newCall(provider, model string, prompt spec.Template, env *spec.Env, values spec.Values) (activity.Call, error) {
	run, attempt := s.flow.run, s.state.Attempts
	call := activity.Call{
		Path: fmt.Sprintf("%s#%d", s.path, attempt), Label: s.Name, Phase: s.state.Phase, Step: s.Name,
		Admitted: s.item == nil, From: s.source,
	}
	// An item's first attempt hashes as in a plain fan-out, so a resume that makes the step independent keeps that work.
	if s.item != nil && attempt > 1 {
		call.Salt = s.item.salt
	}
	if s.Verify != nil || s.RequireChange {
		call.Attempt = attempt
	}
	if s.flow.Nested != "" {
		call.TaskType = api.NestedWorkflowChild
	}
	call.Spec.Workspace = s.flow.readPlace()
	call.Spec.Inputs = s.inputs
	call.Spec.Env.Set = []string{"PACKETFLOW_ATTEMPT=" + strconv.Itoa(attempt)}

	chosen, err := run.Choose(fmt.Sprintf("step %q %q", provider, model), func() (config.ScriptModel, error) {
		m := run.Manifest()
		choice, err := m.Settings.Step(provider, model, m.Model)
		return config.ScriptModel{Choice: choice}, err
	})
	if err != nil {
		return call, activity.Pausef("configuration", "step %q: %v", s.Name, err)
	}
	values.Inputs, values.Steps, values.Attempt = s.flow.Inputs, s.flow.bound, attempt
	text, err := prompt.Render(values)
	if err == nil {
		call.Spec.Env.Given, err = env.Render(values)
	}
	if err != nil {
		return call, failuref("template", "%v", err)
	}
	call.Choice = chosen.Choice
	call.Spec.Prompt = text
	call.Asked = activity.Asked{Prompt: text, Attempt: attempt}
	return call, nil
}

// pathIndex ends the call path of an attempt's work job i. An independent item has its place in the whole fan-out there.
func (s *step) pathIndex(i int) string {
	if s.item != nil {
		i = s.item.index
	}
	return fmt.Sprintf("[%d]", i)
}
