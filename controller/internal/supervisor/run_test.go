package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/jobs"
)

func TestAPanicPausesItsOwnRunAndIsNotReplayed(t *testing.T) {
	var controllerLog bytes.Buffer
	log.SetOutput(&controllerLog)
	defer log.SetOutput(os.Stderr)
	synctest.Test(t, func(t *testing.T) {
		var panics atomic.Int32
		r := newRig(t, func(_ context.Context, run kind.Run) error {
			err := command(run, "first")
			if run.Manifest().Run == "wf_buggy" && run.Epoch() == 0 {
				panics.Add(1)
				panic("injected")
			}
			return cmp.Or(err, command(run, "second"))
		})
		r.begin("wf_buggy")
		r.begin("wf_sound")
		buggy := r.ended("wf_buggy")
		if buggy.Status != api.Paused || buggy.Failure.Kind != activity.KindBug || !strings.Contains(buggy.Failure.Message, "injected") {
			t.Fatalf("the run is %s: %+v", buggy.Status, buggy.Failure)
		}
		for where, text := range map[string]string{"run": strings.Join(texts(buggy.Log), ""), "controller": controllerLog.String()} {
			if !strings.Contains(text, "injected") || !strings.Contains(text, "run_test.go") {
				t.Errorf("the %s's log has no stack: %s", where, text)
			}
		}

		r.restart()
		if sound := r.ended("wf_sound"); sound.Status != api.Completed || panics.Load() != 1 {
			t.Errorf("the other run is %s, after %d panics", sound.Status, panics.Load())
		}
		r.begin("wf_buggy")
		if mended := r.ended("wf_buggy"); mended.Status != api.Completed || len(mended.Jobs) != 2 {
			t.Errorf("resumed, it is %s with %d jobs", mended.Status, len(mended.Jobs))
		}
	})
}

func TestAPanicInPlanningGivesTheSeatBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(context.Context, kind.Run) error { return nil })
		func() {
			defer func() { _ = recover() }()
			_, _ = r.group.Begin(r.life, "wf_a", "", func(context.Context, plan.Claim) (plan.Plan, error) { panic("injected") })
		}()
		r.begin("wf_a")
		if state := r.ended("wf_a"); state.Status != api.Completed {
			t.Errorf("the run is %s", state.Status)
		}
	})
}

func TestAnOverlappingCheckAmendsTheRunOrTakesItBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The engine is done long before the check is.
		r := newRig(t, func(_ context.Context, run kind.Run) error { return command(run, "quick") })
		begin := func(id string, verdict error) error {
			_, err := r.group.Begin(r.life, id, "", func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
				planned, err := r.planning(0)(ctx, claim)
				planned.Overlap = func() (func(*manifest.Manifest), error) {
					time.Sleep(time.Minute)
					return func(m *manifest.Manifest) { m.Place.Commit = "abc" }, verdict
				}
				return planned, err
			})
			return err
		}
		r.must(begin("wf_good", nil))
		r.ended("wf_good")
		r.restart()
		if state := r.state("wf_good"); state.Status != api.Completed || state.Manifest.Place.Commit != "abc" {
			t.Errorf("the run is %s, at %q", state.Status, state.Manifest.Place.Commit)
		}

		r.must(begin("wf_unsure", jobs.Errorf(jobs.CodeUnreachable, "cut")))
		if state := r.ended("wf_unsure"); state.Status != api.Completed {
			t.Errorf("the run whose check was cut is %s", state.Status)
		}

		if err := begin("wf_bad", errRefused); !errors.Is(err, errRefused) {
			t.Errorf("it began with %v", err)
		}
		all, err := r.db.Jobs("wf_bad")
		if _, gone := r.group.State("wf_bad"); jobs.CodeOf(gone) != jobs.CodeNotFound || len(all) > 0 || err != nil {
			t.Errorf("the run is still there: %v, with %d jobs (%v)", gone, len(all), err)
		}
	})
}

func TestAReplayRepeatsNoLineOfALongLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = api.MaxLogLines + 500
		r := newRig(t, func(_ context.Context, run kind.Run) error {
			for n := range lines {
				run.Log(fmt.Sprint(n % 700))
			}
			run.CountNullBranch()
			err := command(run, "wait")
			run.Log("0")
			return err
		})
		r.begin("wf_a")
		for range 2 {
			time.Sleep(100 * time.Millisecond)
			r.restart()
		}
		state := r.ended("wf_a")
		last := state.Log[len(state.Log)-1]
		if len(state.Log) != api.MaxLogLines || last.Seq != lines+1 || last.Text != "0" || state.Stats.NullBranches != 1 {
			t.Errorf("%d lines end in %+v, with %d null branches", len(state.Log), last, state.Stats.NullBranches)
		}
	})
}

func TestWhatARunHasFoundStaysAsItWasFirstRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts atomic.Int32
		r := newRig(t, func(ctx context.Context, run kind.Run) error {
			first := starts.Add(1) == 1
			for name, fault := range map[string]error{
				"there": nil, "absent": fs.ErrNotExist, "denied": fs.ErrPermission, "cut": jobs.Errorf(jobs.CodeUnreachable, "cut"),
			} {
				data, err := run.Recall(ctx, name, func() ([]byte, error) {
					if first {
						return []byte("old"), fault
					}
					return []byte("new"), nil
				})
				if !first {
					run.Note(fmt.Sprintf("%s: %s, %v, absent %v", name, data, err, errors.Is(err, fs.ErrNotExist)))
				}
			}
			return command(run, "wait")
		})
		r.begin("wf_a")
		time.Sleep(100 * time.Millisecond)
		r.restart()
		want := []string{
			"absent: , file does not exist, absent true",
			"cut: new, <nil>, absent false",
			"denied: , permission denied, absent false",
			"there: old, <nil>, absent false",
		}
		if got := slices.Sorted(slices.Values(texts(r.ended("wf_a").Log))); !slices.Equal(got, want) {
			t.Errorf("the replay read %q", got)
		}
	})
}

func TestARunThatCannotBeRecoveredHoldsNoCallUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, oneCommand)
		r.begin("wf_a")
		r.exit()
		r.group.Wait()

		options := r.group.options
		options.Driver = func(*manifest.Manifest) Driver { panic("injected") }
		next := New(t.Context(), options)
		next.Recover(nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := next.Stop(ctx, "wf_a", false, nil); err == nil || !strings.Contains(err.Error(), "injected") {
			t.Errorf("its stop ended with %v", err)
		}
	})
}
