package host

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// maxWatched is how much of the end of a command's output is searched for a
// refusal by the sandbox.
const maxWatched = 8 << 10

// watchRefusals returns a function to call if the command fails. Where the
// sandbox seems to be the cause, that says so on the command's stderr, which
// the user and the model both read. table is as in jobs.Env.
func watchRefusals(command *process.Command, table string) (explain func()) {
	stdout, stderr := command.Stdout, command.Stderr
	if !command.Policy.Confine || stdout == nil || stderr == nil {
		return func() {}
	}
	end := new(outputEnd)
	command.Stdout = io.MultiWriter(stdout, end)
	command.Stderr = command.Stdout
	if stderr != stdout {
		command.Stderr = io.MultiWriter(stderr, end)
	}
	return func() {
		if cause := command.Policy.Explain(string(end.text)); cause != "" {
			cause = strings.ReplaceAll(cause, jobs.ComputerTable, cmp.Or(table, jobs.ComputerTable))
			fmt.Fprintf(stderr, "\npacketflow: %s\n", cause)
		}
	}
}

// outputEnd keeps at least the last maxWatched bytes that are written to it.
type outputEnd struct {
	mu   sync.Mutex
	text []byte
}

func (o *outputEnd) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, p[max(len(p)-maxWatched, 0):]...)
	if len(o.text) > 2*maxWatched {
		o.text = o.text[:copy(o.text, o.text[len(o.text)-maxWatched:])]
	}
	return len(p), nil
}
