package keyed

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestANameHasOneHolderAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Mutex
		first := m.Lock("a")
		m.Lock("b")() // another name does not wait
		time.AfterFunc(time.Second, first)
		second := m.Lock("a")

		first() // it must not free what is now the second holder's
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := m.LockContext(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("locking a name that is held gave %v", err)
		}
		second()
		if len(m.held) > 0 {
			t.Errorf("with no holder it keeps %v", m.held)
		}
	})
}
