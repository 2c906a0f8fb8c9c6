package shell

import (
	"sync"
	"time"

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
	summary ends // stdout as it came
	both    ends // the settled lines of both streams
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
		s.output = o
		s.settled = time.Now()
	}
	return o
}

// stream is stdout or stderr. Each has its own screen, so that a line on one does not break a bar on the other.
type stream struct {
	*output
	screen printed.Screen
	// shown is its part of the latest EventLive.
	shown string
	// wrote is when the command last wrote to it, and settled when a line of it last settled.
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
		changed = changed || live != s.shown
		s.shown = live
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
