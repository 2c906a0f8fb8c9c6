package cli

import (
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// narrator tells what is new in a run, as lines that stay.
type narrator struct {
	// jobLines adds what a live view would show: jobs and holdups.
	jobLines bool

	warned   map[string]bool
	logged   uint64
	holdup   string
	statuses map[string]jobs.Status
}

// warnings gives those not given yet. Some arrive only once a queued computer answers.
func (n *narrator) warnings(s present.Style, run api.Run) string {
	if n.warned == nil {
		n.warned = map[string]bool{}
	}
	var out strings.Builder
	for _, warning := range present.Warnings(run) {
		if !n.warned[warning] {
			n.warned[warning] = true
			out.WriteString(s.Warning(warning))
		}
	}
	return out.String()
}

func (n *narrator) news(s present.Style, run api.Run) string {
	var out strings.Builder
	out.WriteString(n.warnings(s, run))
	if n.jobLines {
		n.tellJobs(&out, s, run)
		holdup := present.Holdup(run.RunSummary)
		if run.WaitingOn == api.OnAllocation { // Slurm gives its reason only once it has looked at the job
			holdup += run.WaitingDetail
		}
		if holdup != n.holdup {
			if holdup != "" {
				out.WriteString("! " + present.HoldupDetail(run) + "\n")
			} else if run.Status == api.Running {
				out.WriteString("! going on\n")
			}
			n.holdup = holdup
		}
	}
	for _, line := range run.Log {
		if line.Seq > n.logged {
			n.logged = line.Seq
			out.WriteString(present.Indent(present.Clean(line.Text), s.Faint("│")+" "))
		}
	}
	return out.String()
}

func (n *narrator) tellJobs(out *strings.Builder, s present.Style, run api.Run) {
	if n.statuses == nil {
		n.statuses = map[string]jobs.Status{}
	}
	for _, job := range run.Jobs {
		if job.Earlier || job.Cached && job.Verification == api.NotPassed {
			continue // it was told of before the resume, and is no part of the result
		}
		// A verdict is read a moment after its job completes, and belongs on that line.
		unread := job.Role == api.Verifier && job.Status == jobs.Completed && run.Status == api.Running &&
			job.Verification != api.Passed && job.Verification != api.NotPassed
		if unread || job.Status == jobs.Queued && job.WaitingFor == "" || job.Status == n.statuses[job.ID] {
			continue
		}
		n.statuses[job.ID] = job.Status
		name := present.JobName(job)
		if job.Phase != "" {
			name = "[" + present.Line(job.Phase) + "] " + name
		}
		switch job.Status {
		case jobs.Queued:
			fmt.Fprintf(out, "%s %s\n", s.JobGlyph(job), s.Join(name, present.Awaited(job)))
		case jobs.Running:
			fmt.Fprintf(out, "%s %s\n", s.JobGlyph(job), s.Join(name, "started", present.JobGPUs(job)))
		default:
			took := present.JobTime(job, job.Ended)
			fmt.Fprintf(out, "%s %s\n", s.JobGlyph(job), s.Join(name, took, present.JobTokens(job), s.JobNote(job)))
		}
	}
}
