package model

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/history"
	"github.com/packetflow/packetflow/jobs/model/internal/servers"
)

const (
	defaultWindow = 128_000
	// bytesPerToken is on the low side for prose, and about right for code.
	bytesPerToken = 3
	// roomLasts is how long a job believes an overflow. It may have come from a busy
	// server and not from the model, and to be refused again costs nothing.
	roomLasts = 15 * time.Minute
)

// room is a job's budget as an overflow has shown it. No other job keeps to it: the
// cause may have passed, or have been this job's own text, if that takes many tokens.
type room struct {
	bytes int
	since time.Time
}

// budgetFor is the context window of a turn's model, less room for the reply, in bytes.
func (c *client) budgetFor(turn jobs.Turn) int {
	told := c.serverOf(turn.Model).Window
	window := cmp.Or(c.ContextWindow, told, defaultWindow)
	if told > 0 {
		window = min(window, told)
	}
	budget := (window - min(max(c.MaxOutput, window/4), window/2)) * bytesPerToken
	if learnt := c.rooms.get(turn.Job, room{}); time.Since(learnt.since) < roomLasts {
		return min(budget, learnt.bytes)
	}
	return budget
}

// endsAtWindow reports whether a reply went on to the last token of the context that the
// server told of. Its length then says nothing of a limit on replies.
func (c *client) endsAtWindow(model string, used jobs.Usage) bool {
	window := c.serverOf(model).Window
	return window > 0 && used.Total() >= int64(window-1)
}

// shrinkBudget takes in that a conversation left the model no room, as cause says.
func (x *exchange) shrinkBudget(refused jobs.Conversation, cause string) {
	smaller := min(x.budget, history.Size(refused)) * 3 / 4
	x.budget = min(smaller, x.budgetFor(x.turn))
	x.shrunkBy = cause
}

// overflow takes in that the service refused or cut a conversation, as cause says.
// Its error is the one for when nothing more can be left out.
func (x *exchange) overflow(ctx context.Context, refused jobs.Conversation, cause string) error {
	remedy := "use a model with a larger context"
	if x.serverOf(x.turn.Model).Kind != "" {
		// It may have been restarted with another length.
		remedy = servers.HowToRaise(x.askServer(ctx, x.turn.Model, true))
	}
	x.fault = faultOverflow
	x.shrinkBudget(refused, cause)
	return jobs.Errorf(jobs.CodeFailed, "%s: nothing more can be left out, so shorten the prompt or %s", cause, remedy).With(jobs.Stuck)
}

// rememberBudget passes a smaller budget on to the job's later turns, once the
// service has answered within it, and tells the user.
func (x *exchange) rememberBudget() {
	if x.shrunkBy == "" {
		return
	}
	x.notice(fmt.Sprintf("%s; this job keeps to about %d tokens for the next %.0f minutes",
		x.shrunkBy, x.budget/bytesPerToken, roomLasts.Minutes()))
	x.rooms.entries.Range(func(job, old any) bool {
		if time.Since(old.(room).since) >= roomLasts {
			x.rooms.entries.CompareAndDelete(job, old)
		}
		return true
	})
	x.rooms.set(x.turn.Job, room{bytes: x.budget, since: time.Now()})
}
