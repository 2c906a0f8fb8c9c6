package supervisor

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/jobs"
)

func TestADeliveryStandsUntilARunCompletesWithoutIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := activity.Source{Change: &jobs.Change{Commit: "merged", Weakened: "a_test.go"}, Jobs: []string{"job_a", "job_b"}}
		r := newRig(t, func(ctx context.Context, run kind.Run) error {
			switch run.Epoch() {
			case 0:
				conflicted := activity.Source{Change: &jobs.Change{Commit: "marked"}, Conflicts: []jobs.Conflict{{File: "f"}}}
				if err := errors.Join(run.Deliver(source), run.Deliver(conflicted)); jobs.CodeOf(err) != jobs.CodeConflict {
					t.Errorf("delivering conflicts gave %v", err)
				}
				return sleep(ctx, time.Hour)
			case 1:
				return errRefused
			}
			return nil
		})
		delivered := func(when string, state snapshot.State) {
			t.Helper()
			if d := state.Delivered; d == nil || d.Change != *source.Change || strings.Join(d.Jobs, " ") != "job_a job_b" {
				t.Errorf("%s it has delivered %+v", when, d)
			}
		}
		r.begin("wf_a")
		time.Sleep(time.Minute)
		r.restart()
		delivered("after a restart", r.state("wf_a"))
		r.ended("wf_a")
		r.begin("wf_a")
		failed := r.ended("wf_a")
		delivered("after a resume that failed", failed)
		if failed.Weakened != "a_test.go" {
			t.Errorf("the run weakens %q", failed.Weakened)
		}
		r.begin("wf_a")
		if d := r.ended("wf_a").Delivered; d != nil {
			t.Errorf("it completed with no delivery, and has %+v", d)
		}
	})
}
