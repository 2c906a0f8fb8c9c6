package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/jobs"
)

// These are the cases of a hand-off that the random histories of model_test.go reach seldom or never.

const handed = "wf_handed"

func oneCommand(_ context.Context, run kind.Run) error { return command(run, "one") }

// inBubble runs a test on a rig whose commands take a second.
func inBubble(t *testing.T, e engine, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, e)) })
}

func (r *rig) beginHanded() *stub.Stub {
	r.Helper()
	run, err := r.group.Begin(r.life, handed, "", r.deputy.leaving(true, r.planning(0)))
	r.must(err)
	return run.(*stub.Stub)
}

func (r *rig) expectEnd(want api.RunStatus) snapshot.State {
	r.Helper()
	state := r.ended(handed)
	if state.Status != want {
		r.Fatalf("the run is %s, and should be %s", state.Status, want)
	}
	return state
}

func TestARunThatIsStoppedOnItsWayStartsNothing(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		r.deputy.cut(time.Hour)
		r.beginHanded()
		time.Sleep(time.Minute)
		r.must(r.group.Stop(r.life, handed, false, nil))
		if state := r.expectEnd(api.Cancelled); len(state.Jobs) > 0 {
			r.Errorf("it has the jobs %+v", state.Jobs)
		}
	})
}

func TestAStopThatCrossesAPauseStillCancels(t *testing.T) {
	pauses := func(context.Context, kind.Run) error {
		time.Sleep(time.Second)
		return activity.Pausef("quota", "later")
	}
	for early := -2 * latency; early <= 2*latency; early += latency {
		inBubble(t, pauses, func(r *rig) {
			s := r.beginHanded()
			time.Sleep(time.Second + 2*latency - early)
			r.must(r.group.Stop(r.life, handed, false, nil))
			<-s.Done()
			r.expectEnd(api.Cancelled)
		})
	}
}

func TestAStopCallsOffAHandOffThatIsStuck(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		run := r.begin(handed).(*Run)
		r.calls.Go(func() {
			if _, err := r.group.HandOff(r.life, run, r.deputy.handingOff(time.Hour, nil)); !errors.Is(err, errStopped) {
				r.Errorf("the hand-off ended with %v", err)
			}
		})
		time.Sleep(time.Millisecond)
		r.must(r.group.Stop(r.life, handed, false, nil))
		r.expectEnd(api.Cancelled)
	})
}

func TestARunOnItsWayKeepsItsTotals(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		run := r.begin(handed).(*Run)
		time.Sleep(200 * time.Millisecond)
		r.deputy.cut(time.Hour)
		_, err := r.group.HandOff(r.life, run, r.deputy.handingOff(0, nil))
		r.must(err)
		if state := r.state(handed); !state.Handover.Sending || state.Stats.Agents.Running != 1 {
			r.Errorf("its handover is %+v, and its totals %+v", state.Handover, state.Stats.Agents)
		}
	})
}

// On Slurm, a link that nobody holds gives up the run's place in the queue.
func TestTheLinkIsHeldThroughAHandOffAndTheControllersEnd(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		run := r.begin(handed).(*Run)
		time.Sleep(200 * time.Millisecond)
		_, err := r.group.HandOff(r.life, run, r.deputy.handingOff(0, nil))
		r.must(err)
		r.shutDown()
		if times := r.holders.deserted.Load(); times != 0 {
			r.Errorf("the link had no holder %d times", times)
		}
		r.boot()
	})
}

func TestALinkThatDropsBetweenTwoCallsIsShown(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		s := r.beginHanded()
		time.Sleep(100 * time.Millisecond)
		r.deputy.mu.Lock()
		r.deputy.back = time.Now().Add(time.Hour) // the call under way does not hear of it
		r.deputy.mu.Unlock()
		s.Stop(false)
		time.Sleep(time.Minute)
		if state := r.state(handed); !state.Stale || state.Holdup.On != api.OnLink {
			r.Errorf("the run is held up by %+v, and stale: %v", state.Holdup, state.Stale)
		}
	})
}

func TestAnAbandonDoesNotWaitForTheLink(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		r.beginHanded()
		time.Sleep(200 * time.Millisecond)
		r.deputy.cut(time.Hour)
		r.must(r.group.Stop(r.life, handed, true, nil))
		if state := r.expectEnd(api.Cancelled); state.Jobs[0].Status != jobs.Lost || !state.Handover.Stop {
			r.Errorf("its job is %s, and its handover %+v", state.Jobs[0].Status, state.Handover)
		}
	})
}

// scripted is a line whose calls a test answers.
type scripted struct {
	stub.Line
	follow func(handoff.Follow, func(handoff.Update) error) error
}

func (l scripted) Follow(_ context.Context, follow handoff.Follow, hear func(handoff.Update) error) error {
	return l.follow(follow, hear)
}

func TestARunThatItsDeputyHasLostPausesHere(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		r.line = scripted{r.deputy, func(handoff.Follow, func(handoff.Update) error) error { return jobs.Errorf(jobs.CodeLost, "wiped") }}
		s := r.beginHanded()
		if state := r.expectEnd(api.Paused); state.Handover != nil || state.Failure.Kind != string(jobs.CodeLost) {
			r.Errorf("its handover is %+v, and its failure %+v", state.Handover, state.Failure)
		}
		s.Offer([]string{"KEY=late"})
	})
}

func TestARunThatALookFindsRunningIsFollowedThoughTheCallFails(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		r.beginHanded()
		resumed := r.expectEnd(api.Completed) // as by another laptop
		resumed.Status, resumed.Jobs = api.Running, nil
		r.line = scripted{r.deputy, func(_ handoff.Follow, hear func(handoff.Update) error) error {
			return errors.Join(hear(handoff.Update{Run: resumed.Run, Manifest: &resumed.Manifest, Whole: true}), context.DeadlineExceeded)
		}}
		_ = r.group.Refresh(r.life, handed, 0, nil)
		if r.group.Running(handed) == nil {
			r.Error("the run is stored as running, and nobody follows it")
		}
		time.Sleep(time.Second)
		if stored, err := r.db.Jobs(handed); err != nil || len(stored) > 0 {
			r.Errorf("the copy keeps jobs that its deputy does not have: %+v, %v", stored, err)
		}
	})
}

func TestAJobsStopIsNotLostToAHandOff(t *testing.T) {
	const checking = 100 * time.Millisecond
	// The stop comes before the engine is detached, while the deputy is asked, and while the run is on its way.
	for _, after := range []time.Duration{-time.Millisecond, checking / 2, checking + latency/2} {
		for _, refusal := range []error{nil, errRefused} {
			inBubble(t, oneCommand, func(r *rig) {
				run := r.begin(handed).(*Run)
				time.Sleep(200 * time.Millisecond)
				job := r.state(handed).Jobs[0].ID
				r.calls.Go(func() {
					time.Sleep(time.Millisecond)
					_, _ = r.group.HandOff(r.life, run, r.deputy.handingOff(checking, refusal))
				})
				time.Sleep(time.Millisecond + after)
				r.must(r.group.StopJob(r.life, handed, job))
				if status := r.state(handed).Jobs[0].Status; status != jobs.Cancelled {
					r.Errorf("stopped %v into a hand-off that ends with %v, the job is %s", after, refusal, status)
				}
			})
		}
	}
}

func TestAJobsStopDoesNotWaitForADeputyThatGoesOutOfReach(t *testing.T) {
	inBubble(t, oneCommand, func(r *rig) {
		s := r.beginHanded()
		time.AfterFunc(latency/2, func() { r.deputy.cut(time.Hour) })
		began := time.Now()
		_, err := s.StopJob(r.life, "job_any")
		if jobs.CodeOf(err) != jobs.CodeUnreachable || time.Since(began) > time.Second {
			r.Errorf("after %v the stop gave %v", time.Since(began), err)
		}
	})
}

func TestTheStopOfAQueuedJobSaysThatAHandOffHasRenamedIt(t *testing.T) {
	const checking = 100 * time.Millisecond
	crowd := func(_ context.Context, run kind.Run) error {
		var commands errgroup.Group
		for i := range 100 {
			commands.Go(func() error { return command(run, fmt.Sprint(i)) })
		}
		return commands.Wait()
	}
	inBubble(t, crowd, func(r *rig) {
		run := r.begin(handed).(*Run)
		time.Sleep(200 * time.Millisecond)
		all := r.state(handed).Jobs
		queued := all[slices.IndexFunc(all, func(j store.Job) bool { return j.Status == jobs.Queued })]
		r.calls.Go(func() { _, _ = r.group.HandOff(r.life, run, r.deputy.handingOff(checking, errRefused)) })
		time.Sleep(checking / 2)
		if err := r.group.StopJob(r.life, handed, queued.ID); err == nil || !strings.Contains(err.Error(), "under a new id") {
			r.Errorf("the stop gave %v", err)
		}
	})
}
