// Package workflowtool is the Workflow tool, with which a model starts a run, and
// the tools that follow one. The MCP server and the interactive session both offer these.
package workflowtool

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/authoring"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

//go:embed schema.json
var schema []byte

const description = "Start a multi-agent workflow in the background. It can spend many tokens, so call this ONLY when the user " +
	"has asked for a workflow or for multi-agent orchestration. That a task would profit from one is not enough, " +
	"and nor is a request only to write a script.\n\n" +
	"Give scriptPath, script or name; the first of these wins. The reply comes at once, with the run's runId and not its result. " +
	"An inline script is saved, and the reply has its scriptPath. To mend a run that has ended, edit that file " +
	"or send the new script, and call again with resumeFromRunId. The user has chosen the computer.\n\n" +
	"Before you write a script, see whether a built-in does it. Give its name, and its inputs as args: review {target}; " +
	"fix {task, check}; best-of {task, n, check, models}, which tries a task n times and delivers the best that passes; " +
	"migrate {task, paths, check}, which splits a change across many files, and merges and tests the pieces. " +
	"check is the test command, and is found if you leave it out. A run never edits the user's files: they apply its change.\n\n"

// Tool describes the tool to a model.
func Tool() jobs.Tool {
	return jobs.Tool{Name: NameWorkflow, Description: description + authoring.Guide, Parameters: bytes.Clone(schema)}
}

// Port is what the tool asks of the controller. A *client.Client is one.
type Port interface {
	Start(context.Context, api.Start) (api.Run, error)
	Resume(context.Context, api.Resume) (api.Run, error)
	Show(context.Context, api.RunRef) (api.Run, error)
}

// Reply is the tool's result.
type Reply struct {
	// Status is always "backgrounded".
	Status string `json:"status"`
	RunID  string `json:"runId"`
	// ScriptPath is the file to edit. A built-in has none.
	ScriptPath string `json:"scriptPath"`
	Response   string `json:"response"`
	// TraceID finds the run's jobs in logs and lists, and so is the run's id.
	TraceID string `json:"traceId"`
}

type input struct {
	Script, Name, ScriptPath, ResumeFromRunID string
	Args                                      json.RawMessage
}

// Call runs the tool with a model's arguments. The run is placed on computer,
// which no argument can change; empty is this machine.
func Call(ctx context.Context, port Port, computer string, arguments json.RawMessage) (Reply, error) {
	in, err := parse(arguments)
	if err != nil {
		return Reply{}, err
	}
	run, err := in.launch(ctx, port, computer)
	if jobs.CodeOf(err) == jobs.CodeNoKey {
		return Reply{}, errNoKey(computer, err)
	}
	if err != nil {
		return Reply{}, err
	}
	response := fmt.Sprintf("The workflow %q is running on %s as %s. Its result is not ready yet.", run.Workflow, run.Computer, run.ID)
	response += custody(run)
	for _, warning := range run.Warnings {
		response += "\nWarning: " + warning
	}
	return Reply{Status: "backgrounded", RunID: run.ID, ScriptPath: run.Source.Path, Response: response, TraceID: run.ID}, nil
}

// custody says that a run was handed off, which only the computer's settings decide.
func custody(run api.Run) string {
	switch {
	case run.HandingOff:
		return fmt.Sprintf("\nIt is being handed off, and %s has not confirmed that: the user's machine must stay on and online.",
			run.Computer)
	case run.DrivenBy == run.Computer && run.Computer != placement.LocalName:
		return fmt.Sprintf("\nIt was handed off: %s drives it, so it goes on with the user's machine off.", run.Computer)
	}
	return ""
}

// errNoKey puts the user's settings in place of the flags that a refusal offers after its first sentence.
func errNoKey(computer string, refusal error) error {
	lack, _, _ := strings.Cut(refusal.Error(), ". ")
	return jobs.Errorf(jobs.CodeInvalid, "%s. Nothing was started. Runs on %s are handed off, and no argument of this tool sends a key. "+
		"Tell the user, who can export it in their profile there, or in config.toml set send_key = true or hand_off = false "+
		"under [computers.%[2]s]", lack, computer)
}

// parse validates the arguments, and leaves only the source that wins, with a
// path in Name as the controller takes it.
func parse(arguments json.RawMessage) (in input, err error) {
	if err := decode(schema, arguments, &in); err != nil {
		return in, err
	}
	switch {
	case in.ScriptPath != "":
		in.Name, in.Script = in.ScriptPath, ""
		if !spec.IsPath(in.Name) {
			in.Name = "./" + in.Name
		}
	case in.Script != "":
		in.Name = ""
	case spec.IsPath(in.Name):
		return in, jobs.Errorf(jobs.CodeInvalid, "the name %.200q is a path: give it as scriptPath", in.Name)
	case in.Name == "" && in.ResumeFromRunID == "":
		return in, jobs.Errorf(jobs.CodeInvalid, "give at least one of scriptPath, script, name and resumeFromRunId")
	}
	return in, nil
}

func (in input) launch(ctx context.Context, port Port, computer string) (api.Run, error) {
	if in.ResumeFromRunID == "" {
		return port.Start(ctx, api.Start{Lookup: api.Lookup{Name: in.Name, Computer: computer}, Script: in.Script, Args: in.Args})
	}
	earlier, err := find(ctx, port, computer, in.ResumeFromRunID)
	if err != nil {
		return api.Run{}, err
	}
	return port.Resume(ctx, api.Resume{RunRef: api.RunRef{Run: earlier.ID}, Name: in.Name, Script: in.Script, Args: in.Args})
}

// find returns a run of the one computer that the tools work on.
func find(ctx context.Context, port Port, computer, id string) (api.Run, error) {
	run, err := port.Show(ctx, api.RunRef{Run: id})
	if here := cmp.Or(computer, placement.LocalName); err == nil && run.Computer != here {
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "%s ran on %s, and this tool works only on %s", run.ID, run.Computer, here)
	}
	return run, err
}
