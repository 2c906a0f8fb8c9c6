package workflowtool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
	"github.com/packetflow/packetflow/placement"
)

// A report goes into a model's context, so each part of it is bounded.
const (
	maxResult = 64 << 10
	maxText   = 500
	maxJobs   = 30
	maxLog    = 20
)

// report is what a model needs to know of a run.
type report struct {
	RunID      string          `json:"runId"`
	Workflow   string          `json:"workflow"`
	Computer   string          `json:"computer"`
	ScriptPath string          `json:"scriptPath,omitempty"`
	Status     api.RunStatus   `json:"status"`
	WaitingOn  string          `json:"waitingOn,omitempty"`
	Result     json.RawMessage `json:"result"`
	Failure    *api.Failure    `json:"failure,omitempty"`
	// DrivenBy, HandingOff and Seen are as in api.RunSummary.
	DrivenBy   string    `json:"drivenBy"`
	HandingOff bool      `json:"handingOff,omitempty"`
	Seen       time.Time `json:"seenAt,omitzero"`
	// Branch holds the run's own change, on the computer.
	Branch string `json:"branch,omitempty"`
	// Jobs are the latest that run, failed or changed files.
	Jobs  []jobReport `json:"jobs,omitempty"`
	Log   []string    `json:"log,omitempty"`
	Stats api.Stats   `json:"stats"`
	Notes []string    `json:"notes,omitempty"`
}

type jobReport struct {
	ID     string      `json:"id"`
	Label  string      `json:"label"`
	Status jobs.Status `json:"status"`
	Doing  string      `json:"doing,omitempty"`
	Error  string      `json:"error,omitempty"`
	Branch string      `json:"branch,omitempty"`
	// Verification is the verdict on this attempt.
	Verification api.Verification `json:"verification,omitempty"`
	api.Cost
}

func newReport(run api.Run, now time.Time) report {
	r := report{
		RunID: run.ID, Workflow: run.Workflow, Computer: run.Computer, ScriptPath: run.Source.Path,
		Status: run.Status, Result: foldBars(run.Result), Failure: run.Failure, Stats: run.Stats,
		Notes:    slices.Concat(run.Warnings, standing(run, now)),
		DrivenBy: run.DrivenBy, HandingOff: run.HandingOff, Seen: run.Seen,
	}
	if run.WaitingOn != "" {
		r.WaitingOn = fmt.Sprintf("%s: %s", run.WaitingOn, run.WaitingDetail)
	}
	if run.WaitingOn != "" && (run.WaitingOn != api.OnKey || run.DrivenBy == placement.LocalName) { // else the detail has a command
		r.Notes = append(r.Notes, fmt.Sprintf("The user can attend to it with `packetflow workflows attach %s`.", run.ID))
	}
	if run.Failure != nil && run.Failure.Kind == string(jobs.CodeMaxCost) {
		r.Notes = append(r.Notes, "The cap on its cost is the user's to raise: tell them, and do not resume the run or start it anew.")
	}
	if !bytes.Equal(r.Result, run.Result) {
		r.Notes = append(r.Notes, "Each progress bar in the result is shown in its last state.")
	}
	if len(r.Result) > maxResult {
		r.Result, _ = json.Marshal(jobs.Clip(string(r.Result), maxResult)) // a string always encodes
		r.Notes = append(r.Notes, fmt.Sprintf("The result is cut: `packetflow workflows show --json %s` has all of it.", run.ID))
	}
	if run.Change != nil && run.Change.Commit != run.Change.Base {
		r.Branch = run.Change.Branch
	}
	for _, job := range run.Jobs {
		if job.WaitingFor != "" {
			job.Doing = "waiting for " + job.WaitingFor
		}
		if (job.Status != jobs.Queued || job.WaitingFor != "") && (job.Status != jobs.Completed || job.DiffStat != "") {
			r.Jobs = append(r.Jobs, jobReport{
				ID: job.ID, Label: job.Label, Status: job.Status, Doing: job.Doing, Error: jobs.Clip(string(job.Error), maxText),
				Branch: job.Branch, Verification: job.Verification, Cost: job.Cost,
			})
		}
	}
	r.Jobs = last(r.Jobs, maxJobs)
	for _, line := range last(run.Log, maxLog) {
		r.Log = append(r.Log, jobs.Clip(line.Text, maxText))
	}
	return r
}

var jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"`)

// foldBars makes one line of each progress bar in any string of a result, and keeps all else byte for byte.
func foldBars(result json.RawMessage) json.RawMessage {
	return jsonString().ReplaceAllFunc(result, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // what is no string has no bar
		if folded := printed.FoldBars(text); folded != text {
			quoted, _ = json.Marshal(folded) // a string always encodes
		}
		return quoted
	})
}

// standing says in words what a model should not have to work out from the fields.
func standing(run api.Run, now time.Time) (notes []string) {
	if run.Status == api.Running {
		// The time also tells one wait's report from the next, so that waiting is not taken for a loop.
		notes = append(notes, "It has no result yet, as of "+now.Format(time.RFC3339)+".")
	}
	if run.HandingOff {
		notes = append(notes, run.Computer+" has not confirmed the hand-off yet, so the user's machine must stay on and online.")
	}
	if !run.Seen.IsZero() {
		age := now.Sub(run.Seen).Round(time.Second).String()
		notes = append(notes, run.Computer+" drives the run and cannot be asked now. This is the run as last seen "+age+" ago.")
	}
	if run.StopRequested && run.Status == api.Running {
		notes = append(notes, "Its stop is pending, and it may go on until "+run.Computer+" has heard that.")
	}
	for _, step := range run.Steps {
		if step.Items != nil && step.Items.Failed > 0 {
			notes = append(notes, failedItems(step))
		}
	}
	return notes
}

func failedItems(step api.Step) string {
	var names []string
	for _, failure := range step.Items.Failures {
		names = append(names, failure.Item)
	}
	note := fmt.Sprintf("%d of the %d items of the step %q failed", step.Items.Failed, step.Items.Total, step.Name)
	if len(names) == 0 {
		return note + "."
	}
	return note + ": " + jobs.Clip(strings.Join(names, ", "), maxText)
}

func last[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
