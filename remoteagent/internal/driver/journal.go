package driver

import (
	"strings"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const draftInterval = 100 * time.Millisecond

// Journal emits a job's events, and joins drafts so that a reply costs about
// ten events a second. It is safe for concurrent use.
type Journal struct {
	Task task.Task

	mu    sync.Mutex
	draft strings.Builder
	timer *time.Timer // set while draft waits
}

// Emit journals an event. A draft may wait; any other event sends it first.
func (j *Journal) Emit(event jobs.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if event.Kind != jobs.EventDraft {
		j.flush()
		j.Task.Emit(event)
		return
	}
	j.draft.WriteString(event.Text)
	if j.timer == nil {
		j.timer = time.AfterFunc(draftInterval, j.Flush)
	}
}

// Say journals a message.
func (j *Journal) Say(message jobs.Message) {
	j.Emit(jobs.Event{Kind: jobs.EventMessage, Message: &message})
}

// Count journals usage, if there is any.
func (j *Journal) Count(usage jobs.Usage) {
	if usage != (jobs.Usage{}) {
		j.Emit(jobs.Event{Kind: jobs.EventUsage, Usage: &usage})
	}
}

// Flush sends a waiting draft. A driver calls it before it returns.
func (j *Journal) Flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.flush()
}

func (j *Journal) flush() {
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	if j.draft.Len() > 0 {
		j.Task.Emit(jobs.Event{Kind: jobs.EventDraft, Text: j.draft.String()})
		j.draft.Reset()
	}
}
