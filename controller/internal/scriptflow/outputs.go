package scriptflow

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// inputsOf lays out the outputs of the jobs that a call's from names, by their labels.
func inputsOf(from []activity.Outcome) *jobs.Inputs {
	var labels []string
	for _, job := range from {
		labels = append(labels, job.Label)
	}
	var list []jobs.Input
	for i, folder := range activity.FolderNames(labels) {
		if left := from[i].Outputs; left != nil {
			list = append(list, left.At(folder))
		}
	}
	return activity.Inputs(list)
}

// withChanges leaves out the jobs that have only outputs to give. It is nil if none is left.
func withChanges(from []activity.Outcome) []activity.Outcome {
	from = slices.DeleteFunc(slices.Clone(from), func(job activity.Outcome) bool { return !changesFiles(job.Change) })
	if len(from) == 0 {
		return nil
	}
	return from
}

// listed is a handle's outputs, which is never null.
func listed(left *jobs.Outputs) []jobs.Output {
	if left == nil {
		return []jobs.Output{}
	}
	return append([]jobs.Output{}, left.Files...)
}

// nameOutputs gives a call the patterns of its outputs option. The call has its place already.
func (s *script) nameOutputs(call *activity.Call, patterns []string) error {
	switch {
	case len(patterns) == 0:
		return nil
	case call.Spec.Workspace.Mode.Writes():
	case s.source.ClaudeCompatible(): // it may mean something else by the word
		s.notice(`the option "outputs" of agent() has no effect on an agent that cannot write`)
		return nil
	default:
		return refusef(kindInvalid,
			`outputs names files of the project, which this agent cannot write: give it isolation: "worktree", or have it write to $%s`,
			jobs.OutVar)
	}
	if err := spec.CheckOutputs(patterns); err != nil {
		return refusal{kindInvalid, err}
	}
	call.Spec.Outputs = patterns
	return nil
}
