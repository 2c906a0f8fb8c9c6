package tools

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

const (
	outputEnd   = 16 << 10 // bytes kept from each end of a command's output
	maxCommands = 20
	maxTail     = 2 << 10
)

// Output keeps the start and the end of what is written to it. It is safe for
// concurrent use.
type Output struct {
	mu         sync.Mutex
	head, tail []byte
	dropped    int
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := min(len(p), outputEnd-len(o.head))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	if extra := len(o.tail) - outputEnd; extra > 0 {
		o.tail = o.tail[extra:]
		o.dropped += extra
	}
	return len(p), nil
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	gap := ""
	if o.dropped > 0 {
		gap = fmt.Sprintf("\n[... %d bytes left out ...]\n", o.dropped)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "\uFFFD")
}

// forModel is the output in whole lines, with advice if some is left out. Nothing
// may be writing to it.
func (o *Output) forModel() string {
	text := o.String()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if o.dropped > 0 {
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
