package tools

import (
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

const (
	outputEnd   = 16 << 10 // bytes kept from each end of a command's output
	maxCommands = 20
	maxTail     = 2 << 10
)

// Output keeps the start and the end of what is written to it, with each progress
// bar as one line. It is safe for concurrent use.
type Output struct {
	mu         sync.Mutex
	screen     printed.Screen
	head, tail []byte
	dropped    int
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keep(o.screen.Feed(p))
	return len(p), nil
}

func (o *Output) keep(p []byte) {
	n := min(len(p), outputEnd-len(o.head))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	if extra := len(o.tail) - outputEnd; extra > 0 {
		o.tail = o.tail[extra:]
		o.dropped += extra
	}
}

func (o *Output) String() string {
	text, _ := o.text()
	return text
}

// text is the output as if it ended now, and says whether some is left out.
func (o *Output) text() (_ string, cut bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	all := Output{head: slices.Clip(o.head), tail: slices.Clip(o.tail), dropped: o.dropped}
	all.keep([]byte(o.screen.Rest()))
	gap := ""
	if all.dropped > 0 {
		gap = printed.Gap(int64(all.dropped))
	}
	return strings.ToValidUTF8(string(all.head)+gap+string(all.tail), "\uFFFD"), all.dropped > 0
}

// forModel is the output in whole lines, with advice if some is left out. Nothing
// may be writing to it.
func (o *Output) forModel() string {
	text, cut := o.text()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if cut {
		text += "[to see the part left out, filter the output or send it to a file in $TMPDIR]\n"
	}
	return text
}

// Commands keeps a job's last commands for its result. It is safe for
// concurrent use.
type Commands struct {
	mu   sync.Mutex
	last []jobs.Command
}

// Add records a command, and bounds its text and tail.
func (c *Commands) Add(command jobs.Command) {
	command.Text = jobs.Clip(command.Text, maxTail)
	command.Tail = strings.ToValidUTF8(command.Tail[max(len(command.Tail)-maxTail, 0):], "")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = append(c.last, command)
	c.last = c.last[max(len(c.last)-maxCommands, 0):]
}

// Last returns the commands, the oldest first.
func (c *Commands) Last() []jobs.Command {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.last)
}
