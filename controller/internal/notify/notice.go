// Package notify tells the user that a run has ended or waits for them, through
// the URL or the command of [notify]. A notice holds no prompt, result or key.
package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// EventWaiting is the event of a run that waits for a person. The others are the statuses of ended runs.
const EventWaiting = "waiting"

// Notice is what a receiver gets. Its JSON is part of the interface.
type Notice struct {
	Event string `json:"event"`
	Text  string `json:"text"`
	Run   Run    `json:"run"`
}

// Run is the run that a notice is about.
type Run struct {
	ID        string        `json:"id"`
	Workflow  string        `json:"workflow"`
	Computer  string        `json:"computer"`
	Status    api.RunStatus `json:"status"`
	WaitingOn api.Waiting   `json:"waiting_on"`
	DrivenBy  string        `json:"driven_by"`
	// Verification is "passed" if the run has verifiers and all of them passed.
	Verification api.Verification `json:"verification"`
	// Weakened names the files in which the run's change weakens tests.
	Weakened string `json:"weakened,omitempty"`
	// FailedItems counts the items of its independent steps that did not pass.
	FailedItems int `json:"failed_items,omitempty"`
	api.Cost
	// FailureKind is that of the run's failure, whose message may quote a job's output.
	FailureKind string    `json:"failure_kind,omitempty"`
	Created     time.Time `json:"created_at"`
	Ended       time.Time `json:"ended_at,omitzero"`
}

// awaited is how a notice words each holdup that takes a person.
var awaited = map[api.Waiting]string{
	api.OnPermission: "a permission", api.OnKey: "a key", api.OnLogin: "a login", api.OnDisk: "disk space",
}

// NeedsPerson reports whether a holdup is worth a notice.
func NeedsPerson(on api.Waiting) bool { return awaited[on] != "" }

// Of is the notice of a run that has ended, or else of what it waits for.
func Of(state snapshot.State) Notice {
	run := Run{
		ID: state.ID, Workflow: state.Workflow, Computer: state.Computer, Status: state.Status, WaitingOn: state.Holdup.On,
		DrivenBy: placement.LocalName, Verification: verification(state.Steps), Created: state.Created, Ended: state.Ended,
		Weakened: state.Weakened, FailedItems: state.FailedItems,
	}
	if cost := state.Cost; cost.Known && run.Status != api.Running {
		run.Cost = api.Cost{CostUSD: api.USD{Amount: cost.Amount.USD(), Known: true}, CostEstimated: cost.Estimated}
	}
	if state.Manifest.Handed {
		run.DrivenBy = state.Computer
	}
	if state.Failure != nil && state.Status != api.Cancelled {
		run.FailureKind = state.Failure.Kind
	}
	event, news := string(run.Status), describe(run, state.Stats)
	if run.Status == api.Running {
		event = EventWaiting
	}
	name := strings.Join(strings.Fields(jobs.Clip(run.Workflow, 200)), " ")
	return Notice{Event: event, Run: run, Text: fmt.Sprintf("%s on %s %s (%s)", name, run.Computer, news, run.ID)}
}

func describe(run Run, stats store.Stats) string {
	switch {
	case run.Status == api.Running:
		return "waits for " + awaited[run.WaitingOn]
	case run.Status == api.Cancelled:
		return "was cancelled"
	case run.FailureKind != "":
		return fmt.Sprintf("%s: %s", run.Status, run.FailureKind)
	case run.Weakened != "":
		return "completed, but its change weakens tests: " + strings.Join(strings.Fields(jobs.Clip(run.Weakened, 400)), " ")
	case run.FailedItems > 0:
		return fmt.Sprintf("completed, but %d of its items did not pass", run.FailedItems)
	case stats.NullBranches > 0:
		return fmt.Sprintf("completed, but %d of its branches failed", stats.NullBranches)
	case run.Status == api.Completed && stats.Agents.Failed > 0 && stats.Agents.Completed == 0:
		return "completed, but every job failed"
	case run.Verification == api.NotPassed:
		return "completed, but a check did not pass"
	case run.Verification == api.Passed:
		return "completed, and passed its checks"
	}
	return string(run.Status)
}

// verification is the least that can be said of the steps that have a verifier.
func verification(steps []store.Step) api.Verification {
	for _, verdict := range []api.Verification{api.NotPassed, api.Pending, api.Passed} {
		if slices.ContainsFunc(steps, func(step store.Step) bool { return step.Verification == verdict }) {
			return verdict
		}
	}
	return api.Unverified
}
