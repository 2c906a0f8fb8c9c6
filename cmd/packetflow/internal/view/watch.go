package view

import (
	"context"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// watched is one run, kept up to date.
type watched struct {
	api.Run
	// rows and layout are set by arrange, and stale after an update until then.
	rows   []row
	layout layout
	stale  bool
	loaded bool
	err    error
	// narrow leaves out the jobs that are queued or went well.
	narrow bool
}

func (w *watched) set(run api.Run) {
	w.Run, w.err = run, nil
	w.loaded, w.stale = true, true
}

// arrange is left until the rows are needed, so a run out of sight costs nothing.
func (w *watched) arrange() {
	if w.stale {
		w.rows, w.stale = rowsOf(w.Run, w.narrow), false
		w.layout = measure(w.Run, w.rows)
	}
}

// watch keeps w up to date until ctx ends, also if the run is resumed from elsewhere.
func (v *view) watch(ctx context.Context, w *watched) {
	ref := api.RunRef{Run: w.ID}
	slow := !w.loaded && present.HandedOff(w.RunSummary)
	set := func(run api.Run) { v.ui.Post(ctx, func() { w.set(run) }) }
	go func() {
		// A watch first asks the computer that drives the run, which may be out of reach. The last copy shows meanwhile.
		if slow {
			if run, err := v.client.Show(ctx, api.RunRef{Run: ref.Run, LastSeen: true}); err == nil {
				set(run)
			}
		}
		for goesOn := true; goesOn; {
			last, err := v.client.Watch(ctx, ref, set)
			if err != nil {
				v.ui.Post(ctx, func() { w.err = err })
				goesOn = pause(ctx)
			} else {
				goesOn = v.awaitMove(ctx, w, last.RunSummary)
			}
		}
	}()
}

// pollsPerAsk says how seldom a look at an ended run asks the computer that drove it. The others read the laptop's copy.
const pollsPerAsk = 30

// awaitMove waits for an ended run to be resumed or cancelled, and keeps the age of
// its copy true meanwhile. It reports whether ctx goes on.
func (v *view) awaitMove(ctx context.Context, w *watched, last api.RunSummary) bool {
	for polls := 0; last.Status != api.Cancelled && pause(ctx); polls++ {
		ref := api.RunRef{Run: last.ID, LastSeen: polls%pollsPerAsk != 0}
		now, err := v.client.Show(ctx, ref)
		switch {
		case err != nil:
		case now.Status != last.Status || !now.Ended.Equal(last.Ended):
			return true
		case !ref.LastSeen:
			v.ui.Post(ctx, func() { w.Seen = now.Seen })
		}
	}
	return false
}

func (w *watched) job(id string) api.Job {
	for _, job := range w.Jobs {
		if job.ID == id {
			return job
		}
	}
	return api.Job{}
}
