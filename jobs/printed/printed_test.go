package printed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

// nested is what tqdm writes for a loop of two batches, whose bar is wiped, in each of two epochs.
const nested = "\repoch 0/2\n\rbatch 0/2\x1b[A\n\rbatch 1/2\x1b[A\n\rbatch 2/2\x1b[A\n\r         \x1b[A" +
	"\repoch 1/2\n\rbatch 0/2\x1b[A\n\rbatch 1/2\x1b[A\n\r         \x1b[A\repoch 2/2\repoch 2/2\n"

var folded = map[string]string{
	"plain\n\n  lines \nno end":              "plain\n\n  lines \nno end",
	"dos\r\n\r\nlines\r\r\n":                 "dos\n\nlines\n",
	"\r 0%\r50% é\r100% ██\ndone\n":          "100% ██\ndone\n",
	"a long state\rshort\n":                  "short\n",
	"1\r2\r3\r":                              "3\n",
	"\r10%\r   \rsaid\n\r20%\r30%\n":         "said\n30%\n",
	"\r10%\r   \r":                           "",
	"1/2\b\b\b\r2/2\nspin |\b/\b-\n":         "2/2\nspin -\n",
	"\x1b[?25lwait\r\x1b[Kready\x1b[?25h\n":  "ready\n",
	"\x1b[31mred\x1b[0m\n\r1\r2\r\x1b[0m\n":  "\x1b[31mred\x1b[0m\n2\n",
	"\x1b]0;title\a\x1b\x1b[1\nend\x1b[":     "\x1b]0;title\a\x1b\x1b[1\nend\x1b[",
	"\ra 1\n\rb 1\n\x1b[2Aa 2\nb 2\nafter\n": "a 2\nb 2\nafter\n",
	"kept\n\x1b[9Anew\n":                     "kept\nnew\n",
	"\r1\r2\n\nend\n":                        "2\n\nend\n",
	nested:                                   "epoch 2/2\n",
	nested + "Traceback\n  here\nError":      "epoch 2/2\nTraceback\n  here\nError",
	"\ra0\n\rb0\x1b[A\n\n\rc0\x1b[A\x1b[A\n\n\rc1\x1b[A\x1b[A\n\rb1\x1b[A\ra1": "a1\nb1\nc1\n",
}

func TestOutputIsFoldedWhereverItIsSplit(t *testing.T) {
	for output, want := range folded {
		if got := Fold(output); got != want {
			t.Errorf("%q gave %q, want %q", output, got, want)
		}
		for size := 1; size < len(output); size++ {
			var s Screen
			var got []byte
			for piece := range slices.Chunk([]byte(output), size) {
				got = append(got, s.Feed(piece)...)
			}
			if string(got)+s.Rest() != want {
				t.Errorf("%q in writes of %d gave %q", output, size, string(got)+s.Rest())
			}
		}
	}
}

func TestAFinishedBarSettlesOnceTheNextIsUnderWay(t *testing.T) {
	var s Screen
	if settled := s.Feed([]byte("\rone 1\rone 2\n\rtwo 1")); len(settled) > 0 || s.Live() != "one 2\ntwo 1\n" {
		t.Errorf("settled %q, live %q", settled, s.Live())
	}
	if settled := s.Feed([]byte("\rtwo 2\rtwo 3")); string(settled) != "one 2\n" || s.Live() != "two 3\n" {
		t.Errorf("settled %q, live %q", settled, s.Live())
	}
}

func TestAScreenIsBoundedAndLosesNoLastLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"\r", "\n", "\b", "\x1b", "[", "\x1b[A", "\x1b[99A", "\x1b[99B", "\x1b[J", "\x1b[2K", "é", "x", strings.Repeat("y", 5000),
	}
	for range 200 {
		var s Screen
		for range 200 {
			s.Feed([]byte(pieces[random.IntN(len(pieces))]))
			if len(s.rows) > maxRows || len(s.rows[s.at].text) > maxRow {
				t.Fatalf("%d rows, and %d bytes in one", len(s.rows), len(s.rows[s.at].text))
			}
		}
		if got := string(s.Feed([]byte("\nthe end"))) + s.Rest(); !strings.Contains(got, "the end") {
			t.Fatalf("the end is missing from %q", got)
		}
	}
}

func TestADayOfOutputStaysBoundedAndSaysWhatIsLeftOut(t *testing.T) {
	const seconds = 24 * 60 * 60
	var keeper Keeper
	events := make([]jobs.Event, 0, 2*seconds)
	var offset, cost int64
	add := func(e jobs.Event) {
		e.Seq = uint64(len(events) + 1)
		events = append(events, e)
		dropped, freed := keeper.Add(e)
		for _, seq := range dropped {
			events[seq-1].Kind = ""
		}
		cost += Cost(e) - freed
		if cost > keptHead+maxTail+maxLive+1<<10 {
			t.Fatalf("%d bytes are kept", cost)
		}
	}
	for second := range seconds {
		line := fmt.Sprintf("%099d\n", second)
		add(jobs.Event{Kind: jobs.EventOutput, Text: line, Offset: offset})
		add(jobs.Event{Kind: jobs.EventLive, Text: fmt.Sprintln("bar", second)})
		offset += int64(len(line))
	}
	var reader Reader
	var text strings.Builder
	for _, e := range events {
		if e.Kind != "" {
			text.WriteString(reader.Add(e))
		}
	}
	head, rest, _ := strings.Cut(text.String(), "\n[")
	_, tail, _ := strings.Cut(rest, "]\n")
	if want := head + Gap(offset-int64(len(head)+len(tail))) + tail; text.String() != want || strings.Contains(tail, "left out") {
		t.Errorf("the gap is %.50q, with %d and %d of %d bytes around it", rest, len(head), len(tail), offset)
	}
	if !strings.HasPrefix(head, fmt.Sprintf("%099d\n", 0)) || !strings.HasSuffix(tail, "86399\n") || reader.End() != "bar 86399\n" {
		t.Error("an end is missing")
	}
}
