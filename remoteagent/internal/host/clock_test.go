package host

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestClockStopsWhileAnyQuestionIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c clock
		began, expired := time.Now(), make(chan time.Time, 1)
		c.start(time.Minute, func() { expired <- time.Now() })
		time.Sleep(time.Second)
		c.pause()
		c.pause()
		for range 2 {
			time.Sleep(time.Hour)
			c.resume(10 * time.Second)
		}
		if got := (<-expired).Sub(began); got != 2*time.Hour+40*time.Second {
			t.Errorf("it expired after %v", got)
		}
	})
}
