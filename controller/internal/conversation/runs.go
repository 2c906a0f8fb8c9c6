package conversation

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// NoteLaunch records that a turn's question has started or resumed a run, whose next end is
// then news. After a restart the same question may come again, which changes nothing.
func NoteLaunch(turn *manifest.Turn, run string, question uint64) {
	if turn.LastLaunch == question {
		return
	}
	turn.LastLaunch = question
	turn.Launched = append(slices.Clip(turn.Launched), run)
	turn.Reported = slices.DeleteFunc(slices.Clone(turn.Reported), func(r manifest.Report) bool { return r.Run == run })
}

// NoteReport records that the result of one of a turn's tool calls tells how a run ended.
func NoteReport(turn *manifest.Turn, run, call string) {
	report := manifest.Report{Run: run, Call: call}
	if !slices.Contains(turn.Reported, report) {
		turn.Reported = append(slices.Clip(turn.Reported), report)
	}
}

// Known are the runs that the agent has launched or been told of.
func Known(turns []manifest.Turn) (runs []string) {
	for _, turn := range turns {
		runs = slices.Concat(runs, turn.Results, turn.Launched)
		for _, report := range turn.Reported {
			runs = append(runs, report.Run)
		}
	}
	return runs
}

// Awaited are the runs that the agent has launched, and whose end it has not heard of since.
func Awaited(db *store.Store, turns []manifest.Turn) (runs []string) {
	drop := func(run string) { runs = slices.DeleteFunc(runs, func(other string) bool { return other == run }) }
	for _, turn := range turns {
		for _, run := range turn.Results {
			drop(run)
		}
		for _, run := range turn.Launched {
			drop(run)
			runs = append(runs, run)
		}
		for _, report := range turn.Reported {
			if slices.Contains(runs, report.Run) && arrived(db, turn.Job, report.Call) {
				drop(report.Run)
			}
		}
	}
	return runs
}

// arrived reports whether the result of a call reached its turn, which may have been
// interrupted first. If that cannot be told, it errs towards telling the agent again.
func arrived(db *store.Store, job, call string) (found bool) {
	if rec, err := db.Job(job); err == nil && rec.Status == jobs.Completed {
		return true
	}
	_ = db.EachEvent(job, func(e jobs.Event) {
		found = found || e.Message != nil && e.Message.CallID == call && !e.Message.Failed
	})
	return found
}
