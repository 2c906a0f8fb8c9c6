package shell

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// watched is an output, and what its follower has seen.
type watched struct {
	*output
	reader printed.Reader
	text   strings.Builder
	events int
}

func watch() *watched {
	w := new(watched)
	w.output = newOutput(func(e jobs.Event) {
		w.events++
		w.text.WriteString(w.reader.Add(e))
	})
	return w
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestABarIsOneLiveLineBesideTheOtherStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch()
		for i := range 1000 {
			fmt.Fprintf(&w.stderr, "\r%d/999", i)
			if i == 500 {
				fmt.Fprint(&w.stdout, "loss 0.3\r\n")
			}
			pass(10 * time.Millisecond)
		}
		pass(beat)
		if w.text.String() != "loss 0.3\n" || w.reader.Live() != "999/999\n" || w.events > 25 {
			t.Errorf("%d events gave %q, and live %q", w.events, &w.text, w.reader.Live())
		}
		fmt.Fprint(&w.stderr, "\n")
		fmt.Fprint(&w.stdout, "1\r2\n")
		w.finish()
		const want = "loss 0.3\n2\n999/999\n"
		if got := w.text.String() + w.reader.End(); got != want || w.both.last(maxTail) != want {
			t.Errorf("the follower has %q, and the tail %q", got, w.both.last(maxTail))
		}
		if binding := w.summary.text(jobs.MaxSummary); binding != "loss 0.3\r\n1\r2\n" {
			t.Errorf("the binding is %q", binding)
		}
	})
}

func TestNestedBarsSettleOnceTheyAreLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch()
		for _, piece := range strings.SplitAfter(strings.Repeat("\router\n\rinner\x1b[A", 20)+"\n\r     \x1b[A\router\n", "\n") {
			fmt.Fprint(&w.stderr, piece)
			pass(beat)
		}
		if w.text.Len() > 0 {
			t.Errorf("%q has settled too soon", &w.text)
		}
		pass(patience)
		if w.text.String() != "outer\n" || w.reader.Live() != "" {
			t.Errorf("%q has settled, and %q is live", &w.text, w.reader.Live())
		}
		w.finish()
	})
}

func TestAFloodIsThinnedAndGoesOnStreaming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch()
		chunk := []byte(strings.Repeat(strings.Repeat("x", 63)+"\n", 1024))
		for second := range 10 {
			for range 40 {
				_, _ = w.stdout.Write(chunk)
			}
			fmt.Fprintln(&w.stdout, "second", second)
			pass(time.Second)
			if text := w.text.String(); !strings.HasSuffix(text, fmt.Sprintln("second", second)) {
				t.Fatalf("in second %d the output ends with %q", second, text[len(text)-80:])
			}
		}
		traceback := "Traceback\n" + strings.Repeat("  a frame\n", 10_000)
		fmt.Fprint(&w.stderr, traceback)
		w.finish()
		text := w.text.String()
		if !strings.HasSuffix(text, traceback) || !strings.Contains(text, "bytes left out") || len(text) > burst+10*rate+maxHeld {
			t.Errorf("%d bytes were sent, and end with %q", len(text), text[len(text)-80:])
		}
	})
}
