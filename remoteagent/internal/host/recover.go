package host

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// restTime is how long after its last job the daemon gives memory back.
const restTime = 2 * time.Second

// recover ends an unfinished job whose daemon does not live on this host.
func (h *Host) recover(id string, claim journal.Claim) (*journal.Journal, error) {
	if claim.Host != h.self.Host {
		return nil, jobs.Errorf(jobs.CodeLost, "job %s is lost: it was started on %s, which shares this home folder, and this is %s", id, claim.Host, h.self.Host)
	}
	// The daemon may have written the result between the first reading and its exit.
	log, err := h.store.Load(id)
	if err != nil || log.Finished() {
		return log, err
	}
	process.Sweep(claim.Mark)
	removeTemp(claim.Temp)
	log.Abandon(fmt.Sprintf("the agent on %s died, or the computer restarted, while the job ran", claim.Host), h.lostOutputs(claim.Run, id))
	return log, nil
}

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
					_, _ = h.locate(id, nil)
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
