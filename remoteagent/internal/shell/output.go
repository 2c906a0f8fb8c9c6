package shell

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxStreamed bounds the output that is journalled as it comes. Each event
	// counts eventCost more, so that a trickle is bounded too.
	maxStreamed = 8 << 20
	eventCost   = 80
	maxTail     = 8 << 10
)

// output takes all that a command prints, in bounded memory.
type output struct {
	stdout, stderr stream

	mu       sync.Mutex
	emit     func(jobs.Event)
	summary  ends
	both     ends
	streamed int
	withheld int64
	// trial is set for a check.
	trial *trial
}

func newOutput(emit func(jobs.Event)) *output {
	o := &output{emit: emit, summary: ends{headSize: jobs.MaxSummary / 2, tailSize: jobs.MaxSummary / 2}, both: ends{tailSize: maxTail}}
	o.stdout.output, o.stderr.output = o, o
	return o
}

// stream is stdout or stderr. partial is a character that a read has split.
type stream struct {
	*output
	partial []byte
	lines   lines
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s == &s.stdout {
		s.summary.add(p)
	}
	s.both.add(p)
	if s.trial != nil {
		s.trial.log.add(p)
		s.lines.write(p, s.trial.failures.add)
	}
	if s.streamed >= maxStreamed {
		if s.withheld == 0 {
			s.emit(jobs.Event{Kind: jobs.EventNotice, Text: fmt.Sprintf("the output has passed %d MiB; only its end will be kept", maxStreamed>>20)})
		}
		s.withheld += int64(len(p))
		return len(p), nil
	}
	text := append(s.partial, p...)
	whole := wholeLength(text)
	s.send(string(text[:whole]))
	s.partial = slices.Clone(text[whole:])
	return len(p), nil
}

func (o *output) send(text string) {
	if text != "" {
		o.streamed += len(text) + eventCost
		o.emit(jobs.Event{Kind: jobs.EventOutput, Text: text})
	}
}

// finish sends what was held back, once the command has ended.
func (o *output) finish() {
	for _, s := range []*stream{&o.stdout, &o.stderr} {
		if len(s.lines.partial) > 0 {
			s.lines.flush(o.trial.failures.add)
		}
	}
	o.send(string(o.stdout.partial))
	o.send(string(o.stderr.partial))
	if o.withheld > maxTail {
		o.send(fmt.Sprintf(gapMark, o.withheld-maxTail))
	}
	o.send(o.both.last(int(min(o.withheld, maxTail))))
}

// wholeLength is the length of text without an unfinished last character.
func wholeLength(text []byte) int {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}

const gapMark = "\n[... %d bytes left out ...]\n"

// ends keeps the start and the end of a stream of any length.
type ends struct {
	headSize, tailSize int
	head, tail         []byte
	total              int64
}

func (e *ends) add(p []byte) {
	e.total += int64(len(p))
	n := min(len(p), e.headSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	if e.tail = append(e.tail, p[n:]...); len(e.tail) > 2*e.tailSize {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-e.tailSize:])]
	}
}

// last returns up to size bytes of the end, less a character that they split.
func (e *ends) last(size int) string {
	from := max(len(e.tail)-size, 0)
	for stop := min(from+utf8.UTFMax-1, len(e.tail)); from < stop && !utf8.RuneStart(e.tail[from]); {
		from++
	}
	return string(e.tail[from:])
}

// text returns the stream as UTF-8, cut in the middle if it is over limit.
func (e *ends) text(limit int) string {
	text := string(e.head) + string(e.tail)
	if e.total > int64(limit) {
		keep := (limit - len(fmt.Sprintf(gapMark, e.total))) / 2
		head, tail := e.head[:wholeLength(e.head[:keep])], e.last(keep)
		text = string(head) + fmt.Sprintf(gapMark, e.total-int64(len(head)+len(tail))) + tail
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
