package stub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// hear stores and shows an update. follow is the request that it answers. owesKey says that the deputy lacks a key
// which this laptop may send, and which that request did not bring.
func (s *Stub) hear(ctx context.Context, update handoff.Update, follow handoff.Follow, asked int) (owesKey bool, _ error) {
	if update.Run.ID != follow.Run || (update.Whole && update.Manifest == nil) {
		return false, errors.New("protocol error: the deputy sent another run")
	}
	var b store.Batch
	s.mu.Lock()
	before := s.copy.State
	if update.Run.Status != api.Running && before.Handover.Stop && !follow.Stop {
		// The run ended before the stop reached it. The stop must still be sent, since it cancels a run that has paused.
		s.mu.Unlock()
		return false, errNews
	}
	if before.Handover.Sending {
		log.Printf("run %s is confirmed by its deputy", follow.Run)
	}
	next := s.copy.with(update, &b)
	send := s.notice(&b, before, next.State)
	stored := s.options.Store.Write(&b)
	if before.Handover.Sending {
		stored.Hurry() // the user is told next that the laptop may be shut down
	}
	s.copy.ending = next.Status != api.Running
	if s.copy.ending {
		// Whoever hears of the end reads the run from the store next.
		s.mu.Unlock()
		if err := stored.Wait(ctx); err != nil {
			return false, err
		}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	s.copy = next
	s.live, s.fault = true, nil
	s.heard = time.Now()
	s.answered = max(s.answered, asked)
	s.changed.Fire()
	send()
	unsent := func(name string) bool { return s.keys.Get(name) != "" && follow.Keys.Get(name) == "" }
	return slices.ContainsFunc(update.Lacks, unsent), nil
}

// notice adds to b a notice for notify.command, if the run has just ended or begun to wait for a person.
// notify.url is the deputy's to call. Call send once b is stored.
func (s *Stub) notice(b *store.Batch, before, now snapshot.State) (send func()) {
	ended := now.Status != api.Running && (before.Status != now.Status || before.Epoch != now.Epoch)
	waits := notify.NeedsPerson(now.Holdup.On) && now.Holdup.On != before.Holdup.On && s.attendants == 0
	foreign := now.Handover != nil && now.Handover.Foreign
	if foreign || (!ended && !waits) {
		return func() {}
	}
	return s.options.Outbox.Post(b, notify.For(&now.Manifest, now.Handover == nil, true), notify.Of(now))
}

// lose takes back a run that its deputy has no record of, as after a wipe of the
// state folder. Nobody witnessed what it did after the last update, so only the
// user can decide to go on from there.
func (s *Stub) lose(ctx context.Context) error {
	const lost = "%s no longer has this run, as after a wipe of its state folder. What it did after %s is not known: " +
		"`packetflow workflows resume %s` goes on from there"
	return s.conclude(ctx, func(run *store.Run) {
		if run.Status == api.Running {
			seen := cmp.Or(run.Handover.Seen, run.EpochBegan).Format(time.DateTime)
			run.Status = api.Paused
			run.Failure = &store.Failure{Kind: string(jobs.CodeLost), Message: fmt.Sprintf(lost, run.Computer, seen, run.ID)}
		}
		if run.Status == api.Paused && run.Handover.Stop {
			run.Status, run.Failure = api.Cancelled, nil
		}
		run.Handover = nil
	})
}

// giveUp ends an abandoned run here, though the deputy has not confirmed it. The
// stop is still delivered for a while, and after that with the next contact.
func (s *Stub) giveUp(life context.Context, background func(func(context.Context))) (ended bool) {
	follow, _, err := s.request()
	if err == nil {
		background(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, lateDelivery)
			defer cancel()
			follow.Once = true
			for pause := firstPause; handoff.Cut(s.options.Line.Follow(ctx, follow, nil)); pause = min(2*pause, maxPause) {
				select {
				case <-time.After(pause):
				case <-ctx.Done():
					return
				}
			}
		})
	}
	return s.conclude(life, func(run *store.Run) { run.Status = api.Cancelled }) == nil
}

// conclude ends the run in the laptop's copy, with no word from the deputy. Its unfinished jobs count as lost.
func (s *Stub) conclude(ctx context.Context, end func(*store.Run)) error {
	var b store.Batch
	s.mu.Lock()
	next := s.copy.ended(end, &b)
	send := s.notice(&b, s.copy.State, next.State)
	s.copy.ending = true
	s.mu.Unlock()
	if err := s.options.Store.Write(&b).Wait(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copy = next
	s.changed.Fire()
	send()
	return nil
}
