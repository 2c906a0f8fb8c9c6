package awake

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

var errLate = errors.New("late")

func TestTheClockStopsWhileItIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		linkDown := func() bool { return time.Since(began) > time.Minute && time.Since(began) <= time.Hour }
		ctx, stop := Limit{Time: 2 * time.Minute, Cause: errLate, Held: linkDown}.Start(t.Context())
		<-ctx.Done()
		if counted := stop(); counted != 2*time.Minute || time.Since(began) != time.Hour+time.Minute {
			t.Errorf("%v of work took %v", counted, time.Since(began))
		}
		if !errors.Is(context.Cause(ctx), errLate) {
			t.Errorf("it ended with %v", context.Cause(ctx))
		}
	})
}

func TestAFreezeCostsTwoStepsAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frozen := false
		freezeOnce := func() bool {
			if !frozen {
				frozen = true
				time.Sleep(9 * time.Second)
			}
			return false
		}
		ctx, stop := Limit{Time: 6 * time.Second, Cause: errLate, Held: freezeOnce}.Start(t.Context())
		time.Sleep(10 * time.Second)
		if ctx.Err() != nil {
			t.Error("the time was up")
		}
		if counted := stop(); counted < time.Second || counted > time.Second+2*maxStep {
			t.Errorf("one second awake counted as %v", counted)
		}
	})
}

func TestARenewalStartsTheCountAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		busy := func() bool { return time.Since(began) <= time.Hour && time.Since(began)%(30*time.Second) == 0 }
		ctx, stop := Limit{Time: time.Minute, Cause: errLate, Renewed: busy}.Start(t.Context())
		defer stop()
		<-ctx.Done()
		if took := time.Since(began); took != time.Hour+time.Minute {
			t.Errorf("it ended after %v", took)
		}
	})
}
