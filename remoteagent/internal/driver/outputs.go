package driver

import (
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// aboutOutputs tells a model of the folders through which jobs pass files on.
func aboutOutputs(spec jobs.Spec, folders task.Outputs) string {
	if folders.Out == "" {
		return ""
	}
	// The agent's own tools expand these variables, so their values, which differ
	// from job to job, need not spoil a cached prompt. A coding agent's tools do not.
	name := func(variable, dir string) string {
		if spec.Driver == jobs.DriverModel {
			return "$" + variable
		}
		return "$" + variable + " (" + dir + ")"
	}
	text := "\nIf the task asks for files that are results and no part of the project, such as data or plots, put them in the folder " +
		name(jobs.OutVar, folders.Out) + ", which you may always write. The read-only folder " + name(jobs.InVar, folders.In)
	if spec.Inputs == nil {
		text += " would hold those of earlier jobs, and is empty."
	} else {
		text += " holds those of earlier jobs, in a folder for each."
	}
	if spec.Driver == jobs.DriverModel {
		text += " A path for a file tool may begin with either variable."
	}
	if spec.Inputs != nil && len(spec.Inputs.Judged) > 0 {
		text += " The work that you judge has left its own there, in " + spec.Inputs.Judged[0].Path
		if len(spec.Inputs.Judged) > 1 {
			text += " and the folders beside it"
		}
		text += "."
	}
	if len(spec.Outputs) > 0 {
		text += " When you end, the files in your working folder that match " + strings.Join(spec.Outputs, " or ") + " are moved to yours."
	}
	if folders.Last != "" {
		text += " What an earlier attempt at this task left is in the read-only folder " + name(jobs.LastOutVar, folders.Last) + "."
	}
	return text
}
