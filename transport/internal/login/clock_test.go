package login

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTypingIsNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, clock := startClock(t.Context(), time.Second)
		defer clock.stop()
		a := &attempt{clock: clock, auth: Auth{Prompt: func(context.Context, Prompt) (string, error) {
			time.Sleep(time.Hour)
			return "", nil
		}}}
		if _, err := a.ask(ctx, "a password", Prompt{}); err != nil || ctx.Err() != nil {
			t.Fatalf("a slow answer ended the login: %v, %v", err, ctx.Err())
		}
		time.Sleep(2 * time.Second)
		if ctx.Err() == nil {
			t.Error("the clock did not start again")
		}
	})
}
