package task

import (
	"fmt"
	"slices"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

// maxUnread bounds the remarks that wait for one turn.
const maxUnread = 32

// Inbox holds the user's remarks until a job's driver reads them. The zero
// value is open. It is safe for concurrent use.
type Inbox struct {
	mu      sync.Mutex
	unread  []jobs.Message
	taken   map[string]bool
	refusal string
	closed  bool
	more    chan struct{}
}

// Put offers a remark. One that was taken before is not read a second time.
func (b *Inbox) Put(remark jobs.Remark) jobs.Receipt {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		return jobs.Receipt{}
	case b.taken[remark.ID]:
		return jobs.Receipt{Taken: true}
	case b.refusal != "":
		return jobs.Receipt{Refusal: b.refusal}
	case len(b.unread) == maxUnread:
		return jobs.Receipt{Refusal: fmt.Sprintf("it has yet to read the last %d", maxUnread)}
	}
	if b.taken == nil {
		b.taken = map[string]bool{}
	}
	b.taken[remark.ID] = true
	b.unread = append(b.unread, jobs.Message{Role: jobs.RoleUser, Text: remark.Text, Remark: remark.ID})
	if b.more != nil {
		close(b.more)
		b.more = nil
	}
	return jobs.Receipt{Taken: true}
}

// Read removes the remarks that wait, and returns them oldest first.
func (b *Inbox) Read() []jobs.Message { return b.ReadFirst(maxUnread) }

// ReadFirst is Read for at most that many.
func (b *Inbox) ReadFirst(count int) []jobs.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	count = min(count, len(b.unread))
	first := slices.Clip(b.unread[:count])
	b.unread = b.unread[count:]
	return first
}

// Unread returns the remarks that wait, and a channel that is closed when another comes.
func (b *Inbox) Unread() (_ []jobs.Message, more <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.more == nil {
		b.more = make(chan struct{})
	}
	return slices.Clip(b.unread), b.more
}

// Refuse turns later remarks away, for a reason that the user is given.
func (b *Inbox) Refuse(reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusal = reason
}

// Close takes no more remarks, since the job is ending.
func (b *Inbox) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

// CloseIfRead is Close for a job that has its answer. It reports false, and stays
// open, if a remark still waits: the job must then take another turn.
func (b *Inbox) CloseIfRead() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unread) > 0 {
		return false
	}
	b.closed = true
	return true
}
