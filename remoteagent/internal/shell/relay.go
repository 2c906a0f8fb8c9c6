package shell

import (
	"bytes"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

const (
	// A command may have burst bytes journalled as fast as it prints, and earns rate more each second.
	burst = 8 << 20
	rate  = 64 << 10
	// maxHeld is how much of the end of a flood is journalled when the command ends.
	maxHeld = 256 << 10
)

// relay journals settled output. Of a flood it sends only the latest lines at each
// beat, so that the link and the store have room for other jobs.
type relay struct {
	emit func(jobs.Event)
	// credit is what may be sent, as of earned.
	credit int64
	earned time.Time
	// offset counts the bytes that were sent or left out, and held has those since.
	offset int64
	held   ends
	warned bool
}

func newRelay(emit func(jobs.Event)) relay {
	return relay{emit: emit, credit: burst, earned: time.Now(), held: ends{tailSize: maxHeld}}
}

func (r *relay) add(text []byte) {
	r.earn()
	if r.held.total == 0 && r.credit >= int64(len(text)) {
		r.send(string(text))
	} else {
		r.held.add(text)
	}
}

func (r *relay) earn() {
	now := time.Now()
	r.credit = min(r.credit+int64(now.Sub(r.earned).Seconds()*rate), burst)
	r.earned = now
}

// beat sends the end of what is held, and no less than a beat's worth.
func (r *relay) beat() {
	r.earn()
	r.release(int(min(max(r.credit, int64(beat.Seconds()*rate)), maxHeld)))
}

// release sends at most size bytes of the end of what is held, from the start of a line if it can.
func (r *relay) release(size int) {
	if r.held.total == 0 {
		return
	}
	text := r.held.tail
	if r.held.total > int64(size) {
		text = []byte(r.held.last(size))
		if _, lines, _ := bytes.Cut(text, []byte("\n")); len(lines) > len(text)/2 {
			text = lines
		}
		r.leaveOut(r.held.total - int64(len(text)))
	}
	r.send(string(text))
	r.held = ends{tailSize: maxHeld}
}

func (r *relay) leaveOut(size int64) {
	if !r.warned {
		r.warned = true
		const warning = "the output comes faster than %d KiB a second, so only its latest lines are kept: " +
			"write it to a file in $PACKETFLOW_OUT"
		r.emit(jobs.Event{Kind: jobs.EventNotice, Text: fmt.Sprintf(warning, rate>>10)})
	}
	r.emit(jobs.Event{Kind: jobs.EventOutput, Text: printed.Gap(size), Offset: r.offset})
	r.offset += size
}

func (r *relay) send(text string) {
	event := jobs.Event{Kind: jobs.EventOutput, Text: text, Offset: r.offset}
	r.offset += int64(len(text))
	r.credit = max(r.credit-printed.Cost(event), -rate)
	r.emit(event)
}
