package session

import (
	"context"
	"slices"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// talk is which conversation a session is in, and what its next message
// carries. It is safe for concurrent use.
type talk struct {
	mu   sync.Mutex
	next api.Say
	// switches counts the changes of conversation, so that a slow start cannot undo one.
	switches int
}

func (t *talk) Conversation() string { return t.pending().Conversation }

func (t *talk) Bring(run string) {
	t.change(func() {
		if !slices.Contains(t.next.Results, run) {
			t.next.Results = append(slices.Clip(t.next.Results), run)
		}
	})
}

func (t *talk) UseModel(model string) { t.change(func() { t.next.Model = model }) }

func (t *talk) moveTo(conversation string) {
	t.change(func() {
		t.next.Conversation = conversation
		t.switches++
	})
}

func (t *talk) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *talk) pending() (next api.Say) {
	t.change(func() { next = t.next })
	return next
}

// say starts a turn. If that fails, the results that were brought stay for the next message.
func (t *talk) say(ctx context.Context, controller client.Client, text string) (api.Turn, error) {
	var say api.Say
	var switches int
	t.change(func() { say, switches = t.next, t.switches })
	say.Text = text
	turn, err := controller.Say(ctx, say)
	t.change(func() {
		if err == nil && switches == t.switches {
			t.next.Conversation = turn.Conversation
			sent := func(run string) bool { return slices.Contains(say.Results, run) }
			t.next.Results = slices.DeleteFunc(slices.Clone(t.next.Results), sent)
		}
	})
	return turn, err
}
