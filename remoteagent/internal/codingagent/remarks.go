package codingagent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/remoteagent/internal/driver"
)

// The user's remarks reach Claude and Codex along with the results of their tool
// calls. One that finds no such moment, as each does with an ACP agent, is the next
// prompt once the agent has answered. A remark stays in the inbox until it is read.

// converseUntilHeard prompts the agent until it has answered, and no remark waits.
func (j *job) converseUntilHeard(ctx context.Context, a agent, text string) error {
	for {
		if err := j.converse(ctx, a, text); err != nil || j.task.Inbox().CloseIfRead() {
			return err
		}
		text = j.tools.Reopen()
		j.tell(text)
		j.relayed = 0
		for _, remark := range j.task.Inbox().Read() {
			j.journal.Say(remark)
			text += "\n\n" + remark.Text
		}
	}
}

// guardLastTurn refuses remarks once no reply is left in which to read them.
func (j *job) guardLastTurn() {
	if j.turns >= driver.MaxTurns(j.spec) {
		j.task.Inbox().Refuse("it is on its last turn")
	}
}

// heard journals the oldest of the relayed remarks, which the model is now given.
func (j *job) heard(count int) {
	for _, remark := range j.task.Inbox().ReadFirst(count) {
		if settled, _ := j.tools.Settled(); settled {
			j.tools.Reopen() // if the model does not submit again, it is reminded to
		}
		j.close()
		j.answered = false
		j.journal.Say(remark)
		j.relayed--
	}
}

// claudeHooks has Claude call back after each reply's tool calls, before it asks its model again.
const claudeHooks = `{"PostToolBatch":[{"hookCallbackIds":["remarks"]}]}`

// maxHookText is the most that Claude passes on from a hook whole.
const maxHookText = 10_000

type claudeHookOutput struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// relay answers that hook with the remarks that fit.
func (c *claude) relay() claudeHookOutput {
	var text strings.Builder
	unread, _ := c.task.Inbox().Unread()
	for _, remark := range unread[c.relayed:] {
		next := "The user has sent you this message while you worked. Act on it:\n" + remark.Text + "\n"
		if text.Len()+len(next) > maxHookText {
			break
		}
		text.WriteString(next)
		c.relayed++
	}
	if text.Len() == 0 {
		return claudeHookOutput{}
	}
	return claudeHookOutput{Event: "PostToolBatch", Context: text.String()}
}

type codexSteer struct {
	Thread string  `json:"threadId"`
	Turn   string  `json:"expectedTurnId"`
	Input  content `json:"input"`
}

// relayDuringCalls steers Codex with each remark for as long as a tool call is open, and
// so is sure to be followed by another reply. Meanwhile a goroutine owns relayed.
func (c *codex) relayDuringCalls(ctx context.Context) {
	if len(c.unanswered) == 0 {
		c.stopRelay()
		return
	}
	if c.endRelay != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var relaying sync.WaitGroup
	turn := c.turnID
	relaying.Go(func() {
		for ctx.Err() == nil {
			unread, more := c.task.Inbox().Unread()
			for _, remark := range unread[c.relayed:] {
				steer := codexSteer{Thread: c.thread, Turn: turn, Input: content{{Type: "text", Text: remark.Text}}}
				id := json.RawMessage(fmt.Sprintf(`"steer-%d"`, c.relayed))
				c.rpc.send(rpcOut{Version: "2.0", ID: id, Method: "turn/steer", Params: steer})
				c.relayed++
			}
			select {
			case <-more:
			case <-ctx.Done():
			}
		}
	})
	c.endRelay = func() {
		cancel()
		relaying.Wait()
	}
}

func (c *codex) stopRelay() {
	if c.endRelay != nil {
		c.endRelay()
		c.endRelay = nil
	}
}

// echoed takes a user's message that Codex has added to its thread.
func (c *codex) echoed(text string) {
	c.stopRelay()
	unread, _ := c.task.Inbox().Unread()
	if c.relayed > 0 && unread[0].Text == text {
		c.heard(1)
	}
}
