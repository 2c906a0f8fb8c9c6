package remote

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestSilentLinkIsDeadWithin15Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, probes := time.Now(), 0
		if watch(t.Context(), func() uint64 { return 1 }, func() { probes++ }) {
			t.Error("the link counts as alive")
		}
		if took := time.Since(start); took < 10*time.Second || took > 15*time.Second || probes != 1 {
			t.Errorf("dead after %s and %d probes", took, probes)
		}
	})
}

func TestAnySignOfLifeKeepsALink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var answers atomic.Uint64
		if !watch(ctx, answers.Load, func() { time.AfterFunc(7*time.Second, func() { answers.Add(1) }) }) {
			t.Error("a link that answers slowly counts as dead")
		}
		ctx, cancel = context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if !watch(ctx, func() uint64 { return uint64(time.Now().Unix() / 10) }, func() {}) {
			t.Error("a link too busy to answer probes counts as dead")
		}
	})
}

func TestWakingProbesAtOnce(t *testing.T) {
	var s silence
	now := time.Now()
	s.observe(now, 1)
	now = now.Add(time.Hour)
	// What arrived just before the sleep proves nothing.
	if got := s.observe(now, 2); got != doubtful {
		t.Fatalf("after a sleep the verdict is %d", got)
	}
	for i := 1; i <= wakeGrace; i++ {
		if got := s.observe(now.Add(time.Duration(i)*tick), 2); (got == dead) != (i == wakeGrace) {
			t.Errorf("%d ticks after waking the verdict is %d", i, got)
		}
	}
}
