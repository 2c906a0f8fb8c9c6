package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// A job hears at once of a change that its own agent makes, and looks for those
// of other agents this often: sooner if it is the next in line.
const (
	pollFirst = 200 * time.Millisecond
	pollLater = time.Second
)

// Table is one machine's leases, and its queue for them.
type Table struct {
	Dir string
	// Sweep ends the processes of a job whose agent has died.
	Sweep func(Traces)

	// turn keeps this agent's jobs from competing for the guard's lock.
	turn sync.Mutex

	mu sync.Mutex
	// changed is closed at this agent's next change of the table.
	changed chan struct{}
	// sweeping has the paths of the orphans that are being cleared away.
	sweeping map[string]bool
}

// Request is a job's need for Count devices of a set.
type Request struct {
	jobs.GPUClaim
	Traces
	Set Set
	// Measure brings the loads of the set up to date.
	Measure func(context.Context, Set)
	// Waits is told what the job waits for, whenever that changes.
	Waits func(what string)
}

// Lease is a job's place in the queue, and then its devices.
type Lease struct {
	table *Table
	file  *os.File
	claim claim
}

// Acquire waits until the job has its devices. It takes none that a job ahead of
// it could use, so one that needs several is not starved by those that need one.
func (t *Table) Acquire(ctx context.Context, req Request) (*Lease, error) {
	if req.Count > len(req.Set.Devices) {
		return nil, jobs.Errorf(jobs.CodeInvalid, "it needs %s, and the computer has %d (%s)",
			plural(req.Count, "GPU"), len(req.Set.Devices), req.Set.Source)
	}
	l := &Lease{table: t, claim: claim{GPUClaim: req.GPUClaim, Traces: req.Traces, Wants: req.Set.Devices}}
	err := l.enter(ctx)
	if err == nil {
		err = l.await(ctx, req)
	}
	if err != nil {
		l.Release()
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("lease GPUs: %w", err))
	}
	return l, nil
}

// enter takes the last place in the queue.
func (l *Lease) enter(ctx context.Context) error {
	if err := os.MkdirAll(l.table.Dir, 0o700); err != nil {
		return err
	}
	return l.table.guarded(ctx, func(claims []claim) (err error) {
		l.file, err = l.table.create(claims)
		if err != nil {
			return err
		}
		l.claim.path = l.file.Name()
		l.claim.Since = time.Now()
		return write(l.file, l.claim)
	})
}

func (l *Lease) await(ctx context.Context, req Request) error {
	told, measured := "", false
	for ctx.Err() == nil {
		changed := l.table.nextChange()
		var now standing
		err := l.table.guarded(ctx, func(claims []claim) error {
			now = l.standing(claims)
			if len(now.free) == req.Count || len(now.free) > req.Count && measured {
				return l.take(now.free)
			}
			return nil
		})
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && !now.listed:
			return fmt.Errorf("%s was removed while the job waited there", l.claim.path)
		case err != nil || l.claim.Has != nil:
			return err
		case len(now.free) > req.Count: // there is a choice, and a driver is too slow to ask under the guard
			req.Measure(ctx, req.Set)
			measured = true
			continue
		}
		if what := now.describe(l.claim); what != told {
			told = what
			req.Waits(what)
		}
		measured = false
		poll := pollLater
		if now.ahead == 0 {
			poll = pollFirst
		}
		select {
		case <-changed:
		case <-time.After(poll):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// standing is how the table looks to one job that waits.
type standing struct {
	// free are the devices that it may take, and taken counts those of its set that other jobs have.
	free         []Device
	taken, ahead int
	// listed says that its own claim is there.
	listed bool
}

func (l *Lease) standing(claims []claim) (now standing) {
	var taken, promised []Device
	for _, c := range claims {
		switch {
		case c.path == l.claim.path:
			now.listed = true
		case c.orphan && l.table.clear(c):
		case c.Has != nil:
			taken = append(taken, c.Has...)
		case !now.listed && overlap(c.Wants, l.claim.Wants):
			promised = append(promised, c.Wants...)
			now.ahead++
		}
	}
	for _, d := range l.claim.Wants {
		switch {
		case d.in(taken):
			now.taken++
		case !d.in(promised) && now.listed:
			now.free = append(now.free, d)
		}
	}
	return now
}

func (now standing) describe(c claim) string {
	what := fmt.Sprintf("%s: %d of %d in use", plural(c.Count, "GPU"), now.taken, len(c.Wants))
	if now.ahead > 0 {
		what += ", " + plural(now.ahead, "job") + " ahead"
	}
	return what
}

// take records the least used of the free devices as the job's. Small differences are only noise.
func (l *Lease) take(free []Device) error {
	const noiseMiB, noisePercent = 256, 10
	busier := func(a, b Device) bool {
		return cmp.Or(a.load.UsedMiB/noiseMiB-b.load.UsedMiB/noiseMiB, a.load.Percent/noisePercent-b.load.Percent/noisePercent) >= 0
	}
	for len(free) > l.claim.Count {
		busiest := 0
		for i := range free {
			if busier(free[i], free[busiest]) {
				busiest = i
			}
		}
		free = slices.Delete(free, busiest, busiest+1)
	}
	l.claim.Has = free
	l.claim.Since = time.Now()
	defer l.table.announce()
	return write(l.file, l.claim)
}

// IDs are those of the job's devices.
func (l *Lease) IDs() (ids []string) {
	for _, d := range l.claim.Has {
		ids = append(ids, d.ID)
	}
	return ids
}

// Release gives the devices back. If a process of the job is stuck in the
// driver, the claim stays as an orphan until that process has gone.
func (l *Lease) Release() {
	if l.file == nil {
		return
	}
	if !l.claim.lingers() {
		_ = os.Remove(l.claim.path) // otherwise the next job clears it away
	}
	unlock(l.file)
	l.table.announce()
}

// lingers reports whether a process of the job may still be using its devices.
func (c claim) lingers() bool { return c.Has != nil && process.Lingers(c.Mark) }

// clear removes an orphan, and reports whether that is done. One that has
// devices keeps them until its processes have been ended, in the background.
func (t *Table) clear(c claim) (gone bool) {
	if c.Has == nil {
		_ = os.Remove(c.path)
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sweeping[c.path] {
		return false
	}
	if t.sweeping == nil {
		t.sweeping = map[string]bool{}
	}
	t.sweeping[c.path] = true
	go func() {
		t.Sweep(c.Traces)
		if !c.lingers() && os.Remove(c.path) == nil {
			defer t.announce()
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.sweeping, c.path)
	}()
	return false
}

func (t *Table) nextChange() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.changed
}

func (t *Table) announce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
