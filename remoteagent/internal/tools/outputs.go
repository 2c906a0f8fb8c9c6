package tools

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// outputsFolder is the folder that a path's first element stands for, if that is one of the variables for outputs.
func outputsFolder(folders task.Outputs, element string) string {
	name, isVariable := strings.CutPrefix(element, "$")
	if !isVariable {
		return ""
	}
	switch strings.Trim(name, "{}") {
	case jobs.OutVar:
		return folders.Out
	case jobs.InVar:
		return folders.In
	case jobs.LastOutVar:
		return folders.Last
	}
	return ""
}

// startsAtOutputs reports whether a path begins with one of those variables.
func (s *Set) startsAtOutputs(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return outputsFolder(s.task.Place().Outputs, first) != ""
}

// outputsSpace has the job's own outputs first, and then those that it may read.
func outputsSpace(folders task.Outputs) (s space) {
	for _, dir := range []string{folders.Out, folders.In, folders.Last} {
		if dir != "" {
			s.areas = append(s.areas, realPath(dir))
		}
	}
	return s
}

// openOutput locates a real path that lies in outputsSpace.
func openOutput(s space, path, real string) (spot, error) {
	at, err := s.open(path, real)
	if at.zone == beside {
		at.zone = inInputs
	} else {
		at.zone = inOutputs
	}
	return at, err
}

// askedForOutputs reports whether the user's words for the job name its folder for outputs. Only then
// is a read-only job offered the tools that write, which would tempt any other to answer in a file.
func askedForOutputs(t task.Task) bool {
	spec := t.Spec()
	texts := []string{spec.Prompt, spec.System, spec.Instructions}
	names := func(text string) bool { return strings.Contains(text, jobs.OutVar) }
	return t.Place().Outputs.Out != "" && (spec.Continues != nil && t.Place().Outputs.Last != "" || slices.ContainsFunc(texts, names))
}

// aimsAtOutputs reports whether the path in a call's arguments is among the job's own outputs.
func (s *Set) aimsAtOutputs(arguments string) bool {
	var args writeArgs
	out := s.task.Place().Outputs.Out
	if out == "" || json.Unmarshal([]byte(arguments), &args) != nil {
		return false
	}
	_, inside := within(realPath(out), realPath(s.absolute(args.Path)))
	return inside
}
