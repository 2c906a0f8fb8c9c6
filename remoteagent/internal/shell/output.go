package shell

import (
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

const (
	maxTail = 8 << 10
	// beat is the time between two showings of a progress bar, or of a flood's latest lines.
	beat = 500 * time.Millisecond
	// patience is how long a finished bar waits for the cursor to come back up.
	patience = 3 * time.Second
)

// output takes all that a command prints, in bounded memory. Only summary and a check's
// log have it as it came, for the programs that parse them. All else gets the lines as they settle.
type output struct {
	stdout, stderr stream

	mu      sync.Mutex
	emit    func(jobs.Event)
	relay   relay
	summary ends
	both    ends
	// next is set while a beat is due.
	next     *time.Timer
	finished bool
	// trial is set for a check.
	trial *trial
}

func newOutput(emit func(jobs.Event)) *output {
	o := &output{
		emit: emit, relay: newRelay(emit),
		summary: ends{headSize: jobs.MaxSummary / 2, tailSize: jobs.MaxSummary / 2}, both: ends{tailSize: maxTail},
	}
	for _, s := range o.streams() {
		s.output, s.settled = o, time.Now()
	}
	return o
}

// stream is stdout or stderr. Each has its own screen, so that a line on one does not break a bar on the other.
type stream struct {
	*output
	screen printed.Screen
	// shown is its part of the latest EventLive.
	shown string
	// wrote and settled are when it last did either.
	wrote, settled time.Time
	lines          lines
}

func (o *output) streams() []*stream { return []*stream{&o.stdout, &o.stderr} }

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	other := &s.stdout
	if s == &s.stdout {
		other = &s.stderr
		s.summary.add(p)
	}
	if s.trial != nil {
		s.trial.log.add(p)
	}
	s.wrote = time.Now()
	if settled := s.screen.Feed(p); len(settled) > 0 {
		other.pause()
		s.settle(settled)
	}
	if s.next == nil {
		s.next = time.AfterFunc(beat, s.beat)
	}
	return len(p), nil
}

func (s *stream) pause() { s.settle(s.screen.Pause(time.Since(s.wrote) >= patience)) }

// settle passes on text that will not change.
func (s *stream) settle(text []byte) {
	if len(text) == 0 {
		return
	}
	s.settled = time.Now()
	s.both.add(text)
	if s.trial != nil {
		s.lines.write(text, s.trial.failures.add)
	}
	s.relay.add(text)
	if s.shown != "" { // or it would stand there twice
		s.shown = ""
		s.showLive()
	}
}

func (o *output) showLive() {
	o.emit(jobs.Event{Kind: jobs.EventLive, Text: o.stdout.shown + o.stderr.shown})
}

func (o *output) beat() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.finished {
		return
	}
	o.next = nil
	changed := false
	for _, s := range o.streams() {
		if time.Since(s.settled) >= patience {
			s.pause()
		}
		live := s.screen.Live()
		changed, s.shown = changed || live != s.shown, live
	}
	o.relay.beat()
	if changed {
		o.showLive()
	}
	if o.stdout.shown+o.stderr.shown != "" {
		o.next = time.AfterFunc(beat, o.beat)
	}
}

// finish sends what was held back, once the command has ended.
func (o *output) finish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished = true
	for _, s := range o.streams() {
		s.settle([]byte(s.screen.Rest()))
		if len(s.lines.partial) > 0 {
			s.lines.flush(o.trial.failures.add)
		}
	}
	o.relay.release(maxHeld)
	if o.stdout.shown+o.stderr.shown != "" { // a bar that was wiped
		o.emit(jobs.Event{Kind: jobs.EventLive})
	}
}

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
		keep := (limit - len(printed.Gap(e.total))) / 2
		head, tail := e.head[:printed.WholeLength(e.head[:keep])], e.last(keep)
		text = string(head) + printed.Gap(e.total-int64(len(head)+len(tail))) + tail
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
