package transport

import (
	"context"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// slurmHost takes an allocation only for the calls that cannot do without.
// The rest, such as fetching a result or a diff, go to the stand-in when
// there is none.
type slurmHost struct {
	jobs.Host
	agent, files jobs.Host
	link         *Link

	mu sync.Mutex
	// recheck ends when a job has been cancelled, which may be one that waits.
	recheck context.Context
	wake    context.CancelFunc
}

func newSlurmHost(l *Link) *slurmHost {
	h := &slurmHost{Host: l.client(needJournals), agent: l.client(needAgent), files: l.client(needFiles), link: l}
	h.recheck, h.wake = context.WithCancel(context.Background())
	return h
}

func (h *slurmHost) Hello(ctx context.Context) (jobs.Hello, error) { return h.agent.Hello(ctx) }

func (h *slurmHost) Inspect(ctx context.Context, query jobs.Query) (jobs.Report, error) {
	return h.agent.Inspect(ctx, query)
}

func (h *slurmHost) Read(ctx context.Context, path string) (jobs.File, error) {
	return h.files.Read(ctx, path)
}

// Follow waits for an allocation only if the stand-in says, with
// CodeNotFound, that the job has yet to start.
func (h *slurmHost) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	for {
		h.mu.Lock()
		recheck := h.recheck
		h.mu.Unlock()
		started := false
		err := h.Host.Follow(ctx, req, func(events []jobs.Event) error {
			started = true
			return yield(events)
		})
		if started || jobs.CodeOf(err) != jobs.CodeNotFound {
			return err
		}
		waiting, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(recheck, cancel)
		_, err = h.link.await(waiting, needAgent)
		stop()
		cancel()
		if err != nil && recheck.Err() == nil {
			return err
		}
	}
}

// Cancel is sent again if an allocation began meanwhile, as the job may have
// started there before the stand-in heard of it.
func (h *slurmHost) Cancel(ctx context.Context, job string) error {
	for again := true; again; {
		before := h.link.current()
		if err := h.Host.Cancel(ctx, job); err != nil {
			return err
		}
		again = h.link.current() != before
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wake()
	h.recheck, h.wake = context.WithCancel(context.Background())
	return nil
}

func (l *Link) current() *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn
}
