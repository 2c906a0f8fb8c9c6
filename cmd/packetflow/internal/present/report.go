package present

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Section is a titled block, after a blank line. It is empty without a body.
func (s Style) Section(title, body string) string {
	return when(strings.TrimSpace(body) != "", "\n"+s.Bold(title)+"\n"+Indent(body, "  "))
}

// Steps lists a TOML run's steps with what is known of their correctness.
func (s Style) Steps(steps []api.Step) string {
	var rows Table
	for _, step := range steps {
		rows.Add(s.StepGlyph(step)+" "+Line(step.Phase)+s.Faint("/")+Line(step.Name), Word(s, StepStatus(step)),
			Qualified(s, step.Verification, step.Weakened), when(step.Attempts > 1, Count(step.Attempts, "attempt")),
			s.Join(s.ItemCount(step), s.stepRemarks(step)))
	}
	return rows.Text(s.Width - 2)
}

// stepRemarks is a step's error, and its verdict's reason unless the error quotes that.
func (s Style) stepRemarks(step api.Step) string {
	failure, reason := Gist(s.Advice(step.Error)), Gist(step.Reason)
	if step.Paused {
		return s.Warn(failure)
	}
	return s.Join(s.Bad(failure), s.Faint(when(!strings.Contains(failure, reason), reason)))
}

// JobTree lists jobs, each under the one that started it.
func (s Style) JobTree(list []api.Job, now time.Time) string {
	var rows Table
	for _, node := range Tree(list) {
		job := node.Job
		glyph, word := s.JobState(job)
		rejected := job.Role == api.Work && job.Status == jobs.Completed && job.Verification == api.NotPassed
		rows.Add(strings.Repeat("  ", node.Level)+glyph+" "+JobName(job), s.Accent(Line(job.ID)),
			s.Faint(JobTime(job, now)), s.Faint(JobTokens(job)), s.Join(s.JobNote(job), when(rejected, word)))
	}
	return rows.Text(s.Width - 2)
}

// Stats gives every statistic of a run.
func (s Style) Stats(stats api.Stats) string {
	var rows Table
	agents := stats.Agents
	counts := fmt.Sprintf("%d: %d completed (%d cached), %d failed, %d cancelled, %d running, %d queued",
		agents.Total, agents.Completed, agents.Cached, agents.Failed-agents.Paused, agents.Cancelled, agents.Running, agents.Queued)
	rows.Field(s, "agents", counts+when(agents.Paused > 0, fmt.Sprintf(", %d paused", agents.Paused)))
	rows.Field(s, "null branches", when(stats.NullBranches > 0, fmt.Sprint(stats.NullBranches)))
	rows = append(rows, s.Usage(stats.Tools.ByName, stats.ModelRequests, stats.Tokens, stats.Permissions)...)
	budget := fmt.Sprintf("no limit; %d spent", stats.Budget.Spent)
	if b := stats.Budget; b.Total != nil && b.Remaining != nil {
		budget = fmt.Sprintf("%d: %d spent, %d remaining", *b.Total, b.Spent, *b.Remaining)
	}
	rows.Field(s, "budget", budget)
	rows.Field(s, "cost", CostInFull(stats.Cost, stats.MaxCostUSD))
	var phases []string
	for _, phase := range stats.Phases {
		phases = append(phases, Line(phase.Title+" "+Millis(phase.DurationMS)))
	}
	rows.Field(s, "duration", Millis(stats.DurationMS)+breakdown(phases))
	return rows.Wrapped(s.Width - 2)
}

// Usage is the statistics that runs and jobs have in common.
func (s Style) Usage(tools map[string]int, requests int64, tokens api.Tokens, permissions api.Permissions) Table {
	var calls []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		total += tools[name]
		calls = append(calls, fmt.Sprintf("%d %s", tools[name], Line(name)))
	}
	var rows Table
	rows.Field(s, "tool calls", fmt.Sprint(total)+breakdown(calls))
	rows.Field(s, "requests", fmt.Sprint(requests))
	rows.Field(s, "tokens", fmt.Sprintf("%d: %d input, %d output (%d reasoning)",
		tokens.Total, tokens.Input, tokens.Output, tokens.Reasoning))
	rows.Field(s, "cache", fmt.Sprintf("%d read, %d written", tokens.CacheRead, tokens.CacheWrite))
	rows.Field(s, "permissions", fmt.Sprintf("%d asked, %d denied", permissions.Requests, permissions.Denials))
	return rows
}

func breakdown(parts []string) string { return when(len(parts) > 0, ": "+strings.Join(parts, ", ")) }
