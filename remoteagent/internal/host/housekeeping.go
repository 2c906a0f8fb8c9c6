package host

import (
	"runtime"
	"runtime/debug"
	"time"
)

// restTime is how long after its last job the daemon gives memory back.
const restTime = 2 * time.Second

// keepHouse applies retention, clears up after dead daemons without waiting to
// be asked, and keeps an idle daemon small.
func (h *Host) keepHouse() {
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		select {
		case <-h.life.Done():
			return
		case <-h.rested.C:
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
		case <-due.C:
			for _, id := range h.store.Expire(h.isRunning) {
				if h.life.Err() == nil {
					_, _ = h.locate(id, nil) // which ends the job if its daemon has died
				}
			}
			due.Reset(6 * time.Hour)
		}
	}
}

// isRunning errs towards yes for a job of another host.
func (h *Host) isRunning(id string) bool {
	log, err := h.store.Load(id)
	return err == nil && !log.Finished()
}
