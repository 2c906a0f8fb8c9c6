package present

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
	"github.com/packetflow/packetflow/spec"
)

// RunHeader says what runs, where, on which commit and with which model.
func (s Style) RunHeader(run api.Run) string {
	var fields Table
	switch run.Source.Scope {
	case spec.ScopeProject:
		run.Source.Path = strings.TrimPrefix(run.Source.Path, run.Project+"/")
	case spec.ScopeRemoteProject:
		run.Source.Path = strings.TrimPrefix(run.Source.Path, run.Root+"/")
	}
	fields.Field(s, "source", Source(run.Source))
	if run.Continues == "" {
		fields.Field(s, "inputs", Line(run.About))
	} else {
		fields.Field(s, "continues", Line(run.Continues))
		fields.Field(s, "asks", Line(run.About))
	}
	fields.Field(s, "computer", Line(run.Computer)+s.aside(when(HandedOff(run.RunSummary), "handed off")))
	whence := when(run.Synced, "synced from here") + when(run.RootRemembered, "remembered for this project")
	fields.Field(s, "root", Line(run.Root)+s.aside(whence))
	fields.Field(s, "commit", Commit(run.Commit)+s.aside(when(len(run.OlderCommits) > 0, "synced again")))
	fields.Field(s, "env", Fit(Line(strings.Join(run.Env, " ")), 200))
	fields.Field(s, "secrets", Line(strings.Join(run.Secrets, " ")))
	fields.Field(s, "worktree", when(run.SharedWorktree, "shared by all jobs"))
	if run.Model != "" {
		fields.Field(s, "model", Line(run.Model)+s.aside(Line(run.ModelFrom)))
	}
	return s.Bold(Line(run.Workflow)) + " " + s.Accent(Line(run.ID)) + "\n" + Indent(fields.Text(0), "  ")
}

func (s Style) aside(text string) string { return when(text != "", s.Faint(" ("+text+")")) }

// when is text if ok, and else empty.
func when(ok bool, text string) string {
	if ok {
		return text
	}
	return ""
}

// Source says where a workflow's definition is.
func Source(source api.Source) string {
	return Line(string(source.Scope) + " " + source.Path)
}

// Warning is one warning, with its newline.
func (s Style) Warning(text string) string {
	return s.Warn("warning:") + " " + hang(s.Advice(strings.TrimSpace(Clean(text))), "", "  ") + "\n"
}

// Holdup says in a word or two why a running run is not getting on, if it is not.
func Holdup(run api.RunSummary) string {
	if run.Status != api.Running {
		return ""
	}
	words := map[api.Waiting]string{
		api.OnLink:       "reconnecting",
		api.OnLogin:      "needs login",
		api.OnKey:        "needs a key",
		api.OnPermission: "needs permission",
		api.OnAllocation: "queued",
		api.OnDisk:       "needs disk space",
	}
	waiting := cmp.Or(words[run.WaitingOn], Line(string(run.WaitingOn)))
	if run.StopRequested {
		return strings.TrimSuffix("stopping, "+waiting, ", ")
	}
	return waiting
}

// HoldupDetail is Holdup with the reason.
func HoldupDetail(run api.Run) string {
	holdup := Holdup(run.RunSummary)
	return holdup + when(holdup != "" && run.WaitingDetail != "", ": "+Line(run.WaitingDetail))
}

// HoldupOnScreen is HoldupDetail for the session and the view, which have their own ways to log in.
func HoldupOnScreen(run api.Run) string {
	need, _, _ := strings.Cut(HoldupDetail(run), jobs.AdviseTerminal)
	return need
}

// RunState is a run's status, or what holds it up.
func (s Style) RunState(run api.RunSummary) string {
	state := Qualified(s, run.Status, run.Weakened)
	if lacks := shortfall(run); lacks != "" {
		state = s.Warn("completed, " + lacks + when(run.Weakened != "", ", tests weakened"))
	}
	return cmp.Or(s.Warn(Holdup(run)), state)
}

// Totals counts a run's jobs by outcome, its tokens against the budget, and its cost.
func (s Style) Totals(stats api.Stats) string {
	some := func(n int, what string) string { return when(n > 0, fmt.Sprintf("%d %s", n, what)) }
	agents := stats.Agents
	done := Count(agents.Total, "job")
	if agents.Completed != agents.Total {
		done = fmt.Sprintf("%d of %s done", agents.Completed, done)
	}
	return s.Join(done, some(agents.Running, "running"),
		s.Bad(some(agents.Failed-agents.Paused, "failed")), s.Warn(some(agents.Paused, "paused")),
		some(agents.Cancelled, "cancelled"), some(agents.Cached, "cached"),
		s.Warn(when(stats.NullBranches > 0, Count(stats.NullBranches, "null branch"))), spending(stats), RunCost(stats))
}

func spending(stats api.Stats) string {
	if budget := stats.Budget; budget.Total != nil {
		return Tokens(budget.Spent) + " of " + Tokens(*budget.Total) + " tokens"
	}
	return when(stats.Tokens.Total > 0, Tokens(stats.Tokens.Total)+" tokens")
}

// Outcome says how a run stands, what it took, and why it failed.
func (s Style) Outcome(run api.Run) string {
	took := " after "
	switch run.Status {
	case api.Completed:
		took = " in "
	case api.Running:
		took = " for "
	}
	title := s.RunGlyph(run.RunSummary) + " " + s.Bold(Line(run.Workflow)) + " " + Word(s, run.Status) +
		took + Millis(run.Stats.DurationMS)
	text := s.Join(title, s.Totals(run.Stats), runOutputs(run)) + "\n"
	if age := Age(run.RunSummary, time.Now()); age != "" {
		text += "  " + s.Warn(age+", since "+Line(run.Computer)+" cannot be asked") + "\n"
	}
	if run.HandingOff {
		words, _ := Driver(run.RunSummary, time.Now())
		text += "  " + s.Warn(words) + "\n"
	}
	if holdup := HoldupDetail(run); holdup != "" {
		text += "  " + s.Warn(s.Advice(holdup)) + "\n"
	}
	text += s.leftUndone(run)
	if older := olderResults(run); older != "" {
		text += "  " + s.Warn(older) + "\n"
	}
	if run.Weakened != "" {
		text += "  " + s.Warn(Weakens(run.Weakened)) + "\n"
	}
	if run.Error != "" && run.Status != api.Cancelled {
		text += Indent(s.Advice(Clean(string(run.Error))), "  ")
	}
	return text
}

// ResultText is a run's result as it is, not cleaned: the text of a string,
// or indented JSON. It is empty when there is no result.
func ResultText(run api.Run) (text string, isJSON bool) {
	if len(run.Result) == 0 || json.Unmarshal(run.Result, &text) == nil {
		return text, false
	}
	var indented bytes.Buffer
	if json.Indent(&indented, run.Result, "", "  ") != nil {
		return string(run.Result), true
	}
	return api.Legible(indented.Bytes()), true
}

// Result renders a run's result for a terminal. Only a model writes Markdown.
func (s Style) Result(run api.Run) string {
	text, isJSON := ResultText(run)
	if text == "" {
		return ""
	}
	if parts := resultParts(run, text); len(parts) > 0 {
		return s.labelled(parts)
	}
	for _, job := range slices.Backward(run.Jobs) {
		if job.Role != api.Verifier {
			if !isJSON && !IsShell(job) {
				return s.Markdown(text)
			}
			break
		}
	}
	return strings.TrimRight(Clean(printed.Fold(text)), "\n") + "\n"
}

// HasChange reports whether a run made a change that diff can show.
func HasChange(run api.Run) bool {
	return run.Change != nil && run.Change.Commit != run.Change.Base ||
		slices.ContainsFunc(run.Jobs, func(job api.Job) bool { return job.DiffStat != "" && job.Status == jobs.Completed })
}
