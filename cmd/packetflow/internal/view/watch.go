package view

import (
	"context"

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
	w.Run, w.loaded, w.stale, w.err = run, true, true, nil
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
	id := w.ID
	go func() {
		for {
			last, err := v.client.Watch(ctx, api.RunRef{Run: id}, func(run api.Run) {
				v.ui.Post(ctx, func() { w.set(run) })
			})
			if err != nil {
				v.ui.Post(ctx, func() { w.err = err })
			}
			for stale := false; !stale; {
				if !pause(ctx) {
					return
				}
				stale = err != nil || v.hasMoved(ctx, last.RunSummary)
			}
		}
	}()
}

// hasMoved reports whether an ended run has been resumed or cancelled since.
func (v *view) hasMoved(ctx context.Context, last api.RunSummary) bool {
	if last.Status == api.Cancelled {
		return false
	}
	now, err := v.client.Show(ctx, api.RunRef{Run: last.ID})
	return err == nil && (now.Status != last.Status || !now.Ended.Equal(last.Ended))
}

func (w *watched) job(id string) api.Job {
	for _, job := range w.Jobs {
		if job.ID == id {
			return job
		}
	}
	return api.Job{}
}
