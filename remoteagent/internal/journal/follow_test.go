package journal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

func TestAFloodIsPacedUntilItsJobEnds(t *testing.T) {
	s := In(t.TempDir())
	_, err := s.ID()
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		j, err := s.Claim("flood", Claim{})
		must(t, err)
		const chunks, chunkTime = 8, time.Second / 8
		chunk := jobs.Event{Kind: jobs.EventOutput}
		chunk.Text = strings.Repeat("x", outputRate/chunks-int(printed.Cost(chunk)))
		for range chunks {
			_, err := j.Append(chunk)
			must(t, err)
		}
		const life = 2*chunkTime + chunkTime/2
		time.AfterFunc(life, func() { j.Finish(jobs.Result{Status: jobs.Completed}) })

		began := time.Now()
		must(t, j.Follow(t.Context(), 0, func(events []jobs.Event) error {
			for _, e := range events {
				if got, want := time.Since(began), min(time.Duration(e.Seq-1)*chunkTime, life); got != want {
					t.Errorf("event %d came after %s, want %s", e.Seq, got, want)
				}
			}
			return nil
		}))
	})
}
