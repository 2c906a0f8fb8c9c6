package model

import (
	"cmp"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/history"
)

const (
	defaultWindow = 128_000
	// bytesPerToken is on the low side for prose, and about right for code.
	bytesPerToken = 3
	// roomLasts is how long an overflow is believed. It may have come from a busy
	// server and not from the model, and to be refused again costs nothing.
	roomLasts = 15 * time.Minute
)

// room is a model's budget as an overflow has shown it.
type room struct {
	bytes int
	since time.Time
}

// budgetFor is a model's context window, less room for the reply, in bytes.
func (c *client) budgetFor(model string) int {
	if learnt := c.rooms.get(model, room{}); time.Since(learnt.since) < roomLasts {
		return learnt.bytes
	}
	window := cmp.Or(c.ContextWindow, defaultWindow)
	return (window - min(max(c.MaxOutput, window/4), window/2)) * bytesPerToken
}

// shrinkBudget takes in that a conversation left the model no room.
func (x *exchange) shrinkBudget(refused jobs.Conversation) {
	x.budget, x.shrunk = min(x.budget, history.Size(refused))*3/4, true
}

// rememberBudget passes a smaller budget on to later calls, once the service has answered within it.
func (x *exchange) rememberBudget() {
	if x.shrunk {
		x.rooms.set(x.turn.Model, room{bytes: x.budget, since: time.Now()})
	}
}
