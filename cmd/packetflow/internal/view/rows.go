package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// row is one line of a run's tree: a job, a step, or else a phase.
type row struct {
	// key tells the row from the others across updates.
	key   string
	name  string
	level int
	job   *api.Job
	step  *api.Step
	// done and total count the jobs of a phase.
	done, total int
}

// rowsOf lays a run out as phases, their steps, and the jobs of each. It runs
// for every update, so it copies no job.
func rowsOf(run api.Run, narrow bool) []row {
	// A subagent's job follows the one that started it, wherever that is.
	type spot struct{ phase, step string }
	ids, steps := map[string]bool{}, map[spot]bool{}
	for _, step := range run.Steps {
		steps[spot{present.Line(step.Phase), step.Name}] = true
	}
	var titles []string
	for _, phase := range present.Phases(api.Run{Steps: run.Steps, Stats: run.Stats}) {
		titles = append(titles, phase.Title)
	}
	inPhase, inStep, children := map[string][]*api.Job{}, map[spot][]*api.Job{}, map[string][]*api.Job{}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		at := spot{present.Line(job.Phase), job.Step}
		if inPhase[at.phase] == nil && !slices.Contains(titles, at.phase) {
			titles = append(titles, at.phase)
		}
		inPhase[at.phase] = append(inPhase[at.phase], job)
		if !steps[at] {
			at.step = ""
		}
		ids[job.ID] = true
		if ids[job.Parent] && job.Parent != job.ID {
			children[job.Parent] = append(children[job.Parent], job)
		} else {
			inStep[at] = append(inStep[at], job)
		}
	}

	rows := make([]row, 0, len(run.Jobs)+len(run.Steps)+len(titles))
	var add func(list []*api.Job, level int, step api.Step)
	add = func(list []*api.Job, level int, step api.Step) {
		for _, job := range list {
			if !narrow || needsAttention(*job) {
				rows = append(rows, row{key: job.ID, name: nameUnder(step, *job), level: level, job: job})
			}
			add(children[job.ID], level+1, api.Step{})
		}
	}
	for _, title := range titles {
		rows = append(rows, phaseRow(title, inPhase[title]))
		for _, step := range run.Steps {
			if present.Line(step.Phase) == title {
				rows = append(rows, row{key: title + "\x00" + step.Name, name: present.Line(step.Name), level: 1, step: &step})
				add(inStep[spot{title, step.Name}], 2, step)
			}
		}
		add(inStep[spot{phase: title}], 1, api.Step{})
	}
	return rows
}

// nameUnder leaves out what a job's step says, and numbers a retried one's first attempt too.
func nameUnder(step api.Step, job api.Job) string {
	job.Label = strings.TrimPrefix(job.Label, step.Name+": ")
	if step.Attempts > 1 && job.Attempt == 1 {
		return present.JobName(job) + " (attempt 1)"
	}
	return present.JobName(job)
}

func needsAttention(job api.Job) bool {
	return job.Status != jobs.Queued && job.Status != jobs.Completed || job.Verification == api.NotPassed
}

func phaseRow(title string, members []*api.Job) row {
	r := row{key: "\x00" + title, name: cmp.Or(title, "jobs")}
	for _, job := range members {
		r.total++
		if job.Status.Terminal() {
			r.done++
		}
	}
	return r
}

// layout is what a run's rows need, whatever the window.
type layout struct {
	names         int
	tokens, costs bool
	costColumn    present.CostColumn
	// from and to bound the timeline. to is zero while a job runs.
	from, to time.Time
}

func measure(run api.Run, rows []row) (l layout) {
	for _, r := range rows {
		l.names = max(l.names, 2*r.level+ansi.StringWidth(r.name))
	}
	open := false
	for _, job := range run.Jobs {
		l.tokens = l.tokens || job.Tokens.Total > 0
		l.costs = l.costs || job.CostUSD.Amount > 0
		l.costColumn.Add(job.Cost)
		if job.Started.IsZero() || job.Cached {
			continue
		}
		if l.from.IsZero() || job.Started.Before(l.from) {
			l.from = job.Started
		}
		open = open || job.Ended.IsZero()
		if job.Ended.After(l.to) {
			l.to = job.Ended
		}
	}
	if open {
		l.to = time.Time{}
	}
	return l
}

// questionOf is a job's open question, or with no job the run's first.
func questionOf(run api.Run, job string) (api.Question, bool) {
	for _, question := range run.Questions {
		if job == "" || question.Job == job {
			return question, true
		}
	}
	return api.Question{}, false
}
