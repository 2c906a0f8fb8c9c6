package scriptflow

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockStopsWhileTheRunWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		linkDown := func() bool { return time.Since(began) > time.Minute && time.Since(began) <= time.Hour }
		if !elapse(t.Context(), 2*time.Minute, linkDown) || time.Since(began) != time.Hour+time.Minute {
			t.Errorf("two minutes of work took %v", time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if elapse(ctx, time.Hour, func() bool { return false }) {
			t.Error("the time was up for a script that had ended")
		}
	})
}
