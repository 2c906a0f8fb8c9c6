// Package conversation runs the foreground agent on the activity core. A
// conversation is a run that is reopened for each turn, and a turn is one job
// in the real checkout that carries the earlier messages. So a turn outlives a
// dropped link, a closed terminal and a restart as any job does.
package conversation

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/jobs"
)

const role = `You are a careful software engineer, talking with a user in packetflow's terminal session. Your tools work on the computer %q.
Look at the code before you judge or change it, and put independent tool calls in one reply. Be brief, write Markdown, and cite code as path:line. Ask when a request is unclear.
The user may be asked to allow each edit and each command, so read with the reading tools and not the shell. Do not work around a refusal.`

const workflows = `
The user starts saved workflows with /workflows run NAME, and watches them with /workflows. A run that you start goes on in the background: do not wait for it. Its result comes with the user's first message after it has ended. To mend an inline script, send its new text. A scriptPath is a file on the computer.`

// Run is what a turn needs of its conversation.
type Run interface {
	Manifest() manifest.Manifest
	Start(activity.Call) (activity.Pending, error)
}

// New returns the engine that answers the last turn of run. db has the earlier turns' transcripts.
func New(run Run, db *store.Store) activity.Engine {
	return func(context.Context) (json.RawMessage, error) {
		m := run.Manifest()
		earlier, turn := m.Turns[:len(m.Turns)-1], m.Turns[len(m.Turns)-1]
		messages, err := history(db, earlier, maxHistory)
		if err != nil {
			return nil, err
		}
		call := activity.Call{
			Turn: turn.Job, Path: fmt.Sprintf("turn#%d", len(m.Turns)), Label: Title(turn.Text), TaskType: m.TaskType, Choice: m.Model,
			Spec: jobs.Spec{Prompt: m.Prompt, History: messages, Workspace: jobs.Workspace{Mode: jobs.ModeCheckout}},
		}
		if system := fmt.Sprintf(role, m.Place.Computer.Name); m.Model.Driver == jobs.DriverACP {
			call.Spec.Instructions = system // the protocol has no system prompt, and lends no tools
		} else {
			call.Spec.System, call.Spec.AskedTools = system+workflows, []jobs.Tool{workflowtool.Tool()}
		}
		switch ownLoop := m.Model.Driver == jobs.DriverModel; {
		case turn.Compact && ownLoop:
			call.Spec.Compact = true
		case turn.Compact:
			call.Spec.Prompt = summaryPrompt(m.Prompt)
		case !ownLoop && outgrowsRecap(messages):
			ahead := call
			ahead.Turn, ahead.Path, ahead.Label, ahead.Spec.Prompt = summaryJob(turn), call.Path+"/summary", "summary", summaryPrompt("")
			outcome, err := await(run, ahead)
			if err != nil {
				return nil, err
			}
			if outcome.Status == jobs.Completed { // or else the turn goes on with as much as fits
				call.Spec.History = digest(earlier, outcome.Summary)
			}
		}
		outcome, err := await(run, call)
		if err != nil {
			return nil, err
		}
		if outcome.Status != jobs.Completed {
			return nil, outcome.Failure()
		}
		return json.Marshal(outcome.Summary)
	}
}

func await(run Run, call activity.Call) (activity.Outcome, error) {
	pending, err := run.Start(call)
	if err != nil {
		return activity.Outcome{}, err
	}
	return pending.Wait()
}
