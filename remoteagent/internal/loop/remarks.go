package loop

import (
	"context"

	"github.com/packetflow/packetflow/remoteagent/internal/driver"
)

// listen adds what the user has said since the last turn to the conversation.
// Nothing that comes during the last turn could be read, so that is refused.
func (l *loop) listen(ctx context.Context) {
	if ctx.Err() != nil {
		return // no model will read it, and the user is told so
	}
	inbox := l.task.Inbox()
	if l.turns == driver.MaxTurns(l.spec)-1 {
		inbox.Refuse("it is on its last turn")
	}
	for _, remark := range inbox.Read() {
		if l.cuts.text != "" { // half an answer must not be joined to the next
			l.cuts.text = ""
			l.tell(l.tools.Reopen())
		}
		l.say(remark)
		l.repeats = repeats{} // the remark may be what gets it out of a loop
	}
}

// mayEnd reports whether a job that has its answer is done. If the user has
// spoken meanwhile, it takes another turn.
func (l *loop) mayEnd() bool {
	if l.task.Inbox().CloseIfRead() {
		return true
	}
	l.tell(l.tools.Reopen())
	return false
}
