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
	"github.com/packetflow/packetflow/jobs"
)

// Run is what a turn needs of its conversation.
type Run interface {
	Manifest() manifest.Manifest
	Start(activity.Call) (activity.Pending, error)
}

// New returns the engine that answers the last turn of run. db has the earlier turns' transcripts,
// and the folder scripts the inline scripts.
func New(run Run, db *store.Store, scripts string) activity.Engine {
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
		equip(&call.Spec, &m, scripts)
		ownLoop := m.Model.Driver == jobs.DriverModel // and not a coding agent's
		switch {
		case turn.Compact && ownLoop:
			call.Spec.Compact = true
		case turn.Compact:
			call.Spec.Prompt = summaryPrompt(m.Prompt)
		case !ownLoop && outgrowsRecap(messages):
			ahead := call
			ahead.Turn = summaryJob(turn)
			ahead.Path, ahead.Label = call.Path+"/summary", "summary"
			ahead.Spec.Prompt = summaryPrompt("")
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
