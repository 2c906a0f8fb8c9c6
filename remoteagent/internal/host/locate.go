package host

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// location is where a job stands.
type location struct {
	// journal can be followed to the result. job is set too if it is live here.
	journal *journal.Journal
	job     *job
	// owner is set instead if another daemon of this host is running the job.
	owner *journal.Claim
}

// locate finds a job, or fails with CodeLost. claim, if set, takes an id that
// is free. A job whose daemon has died gets its result here.
func (h *Host) locate(id string, claim func() error) (location, error) {
	if err := journal.CheckID(id); err != nil {
		return location{}, err
	}
	defer h.ids.Lock(id)()
	if claim != nil && h.liveJob(id) == nil {
		if err := claim(); err != nil && !errors.Is(err, fs.ErrExist) {
			return location{}, err
		}
	}
	if j := h.liveJob(id); j != nil {
		return location{journal: j.journal, job: j}, nil
	}
	log, err := h.store.Load(id)
	if err == nil && !log.Finished() {
		if h.isPeer(log.Claim) {
			return location{owner: &log.Claim}, nil
		}
		log, err = h.endOrphan(id, log.Claim)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = jobs.Errorf(jobs.CodeLost, "job %s is lost: %s has no record of it", id, h.self.Host)
	case errors.Is(err, journal.ErrGone):
		err = jobs.Errorf(jobs.CodeLost, "job %s has no journal on %s any more", id, h.self.Host)
	}
	return location{journal: log}, err
}

// endOrphan ends as lost an unfinished job whose daemon does not live on this host.
func (h *Host) endOrphan(id string, claim journal.Claim) (*journal.Journal, error) {
	if claim.Host != h.self.Host {
		return nil, jobs.Errorf(jobs.CodeLost,
			"job %s is lost: it was started on %s, which shares this home folder, and this is %s", id, claim.Host, h.self.Host)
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
