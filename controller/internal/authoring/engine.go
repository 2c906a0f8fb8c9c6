// Package authoring has an agent write a workflow script. The agent only reads
// and submits a draft; the draft is checked and saved here.
package authoring

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs"
)

// Guide tells a model how to write a script.
//
//go:embed guide.txt
var Guide string

// guideV1 is the first release's. Version 1 of the replay hash covers it, so it never changes.
//
//go:embed guide_v1.txt
var guideV1 string

const (
	maxDrafts = 3
	phase     = "Write"
	opening   = "export const meta"
	schema    = `{"type":"object","required":["script"],` +
		`"properties":{"script":{"type":"string","description":"The whole text of the script"}}}`
)

// Request is what to write, and where.
type Request struct {
	Task string `json:"task"`
	// Dir is the project or home folder that the script is saved under.
	Dir string `json:"dir"`
	// Name, if empty, is the agent's to choose.
	Name      string `json:"name,omitempty"`
	Overwrite bool   `json:"overwrite,omitempty"`
}

// Run is what the author needs of its run.
type Run interface {
	Manifest() manifest.Manifest
	// Epoch counts the run's resumes.
	Epoch() int
	Start(activity.Call) (activity.Pending, error)
	Log(text string)
}

// New returns the engine of a run whose args are a Request. Its result is the
// script's path.
func New(run Run, scripts runner.Runner) activity.Engine {
	return func(ctx context.Context) (json.RawMessage, error) {
		var request Request
		if err := json.Unmarshal(run.Manifest().Args, &request); err != nil {
			return nil, err
		}
		guide := Guide
		if run.Manifest().Replay == manifest.ReplaySpec {
			guide = guideV1
		}
		var feedback string
		asked := activity.Asked{Prompt: request.Task, Instructions: []string{request.Name}}
		for n := 1; ; n++ {
			asked.Attempt = n
			job, text, err := draft(run, asked, request.prompt(guide)+feedback)
			if err != nil {
				return nil, err
			}
			path, err := request.accept(ctx, scripts, text)
			if err == nil {
				return json.Marshal(path)
			}
			if !errors.As(err, new(*runner.Error)) && jobs.CodeOf(err) != jobs.CodeInvalid {
				return nil, err
			}
			if n == maxDrafts {
				message := fmt.Sprintf("none of %d drafts could be saved; the last: %v", n, err)
				return nil, &api.Failure{Kind: "invalid_script", Job: job, Message: message}
			}
			run.Log(fmt.Sprintf("draft %d was refused: %v", n, err))
			asked.After = []string{text}
			feedback = fmt.Sprintf("\n\nDraft %d was refused: %v\nMend it, and submit the whole script again. It was:\n\n%s", n, err, text)
		}
	}
}

// draft has an agent write one draft, and returns its job and the script's text.
func draft(run Run, asked activity.Asked, prompt string) (job, text string, err error) {
	n := asked.Attempt
	call := activity.Call{
		Path: fmt.Sprintf("draft#%d", n), Label: fmt.Sprintf("draft %d", n), Phase: phase, Choice: run.Manifest().Model, Asked: asked,
		Spec: jobs.Spec{Prompt: prompt, Schema: json.RawMessage(schema), Workspace: jobs.Workspace{Mode: jobs.ModeRead}},
	}
	if call.Choice.Driver == jobs.DriverModel && run.Manifest().Replay != manifest.ReplaySpec {
		// The guide names $PACKETFLOW_OUT, for which a reader is otherwise offered the tools that write.
		call.Spec.Tools = []string{jobs.ToolReadFile, jobs.ToolListDir, jobs.ToolGlob, jobs.ToolSearch, jobs.ToolShell}
	}
	if n == maxDrafts {
		// A resume asks for the last draft anew, or it could only fail again.
		call.Salt = fmt.Sprint(run.Epoch())
	}
	pending, err := run.Start(call)
	if err != nil {
		return "", "", err
	}
	outcome, err := pending.Wait()
	if err != nil {
		return "", "", err
	}
	if outcome.Status != jobs.Completed {
		return "", "", outcome.Failure()
	}
	var submitted struct{ Script string }
	err = json.Unmarshal(outcome.Value, &submitted)
	return outcome.Job, submitted.Script, err
}

func (r Request) prompt(guide string) string {
	name := "Choose a short kebab-case meta.name that says what it does."
	if r.Name != "" {
		name = fmt.Sprintf("Its meta.name must be %q.", r.Name)
	}
	return fmt.Sprintf(`Write a workflow script for the task below. Do not do the task yourself, and run no workflow: your whole result is the script's text.

<task>
%s
</task>

First look at the project, as far as that helps: its layout, its conventions, and how it is built and tested. Put what you learn into the script's prompts, so that each says exactly what to look at, what to do and what to report. Take what may differ between runs from args, with defaults; values from the command line are strings.

The script must begin with "export const meta = {". %s Keep it simple: use pipeline and parallel, and write no scheduler of your own.

%s`, r.Task, name, guide)
}
