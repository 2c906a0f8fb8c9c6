package codingagent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
)

// The user's remarks reach Claude and Codex along with the results of their tool
// calls. If no call comes, and always with an ACP agent, they are the next prompt
// once the agent has answered. A remark stays in the inbox until the model has it.
// A warning of the job's limits travels only with results, and so reaches no ACP agent.

// converseUntilHeard prompts the agent until it has answered, and no remark waits.
func (j *job) converseUntilHeard(ctx context.Context, a agent, text string) error {
	for {
		if err := j.converse(ctx, a, text); err != nil {
			return err
		}
		if j.task.Inbox().CloseIfRead() {
			return nil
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
		j.flush()
		j.answered = false
		j.journal.Say(remark)
		j.relayed--
	}
}

// warn returns the warning that is due, if any, for the agent to be sent.
func (j *job) warn() string {
	text := j.warner.Warning(j.turns)
	if text == "" {
		return ""
	}
	j.warning = driver.Aside(text)
	return j.warning.Text
}

// heardWarning journals the warning that was sent, which the model is now given.
func (j *job) heardWarning() {
	if j.warning.Text != "" {
		j.flush()
		j.journal.Say(j.warning)
		j.warning = jobs.Message{}
	}
}

// ReadsLate reports whether a job with these unread remarks reads the last only once it has answered.
func ReadsLate(d jobs.Driver, unread []jobs.Message) bool {
	tooLong := func(remark jobs.Message) bool { return len(hookText(remark)) > maxHookText }
	return d == jobs.DriverACP || d == jobs.DriverClaude && slices.ContainsFunc(unread, tooLong)
}

// claudeHooks has Claude call back after each reply's tool calls, before it asks its model again.
const claudeHooks = `{"PostToolBatch":[{"hookCallbackIds":["remarks"]}]}`

// maxHookText is the most that Claude passes on from a hook whole.
const maxHookText = 10_000

type claudeHookOutput struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

func hookText(remark jobs.Message) string {
	return "\nThe user has sent you this message while you worked. Act on it:\n" + remark.Text
}

// relay answers that hook with any warning, and the remarks that fit.
func (c *claude) relay() claudeHookOutput {
	var text strings.Builder
	text.WriteString(c.warn())
	unread, _ := c.task.Inbox().Unread()
	for _, remark := range unread[c.relayed:] {
		next := hookText(remark)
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

// relayDuringCalls sends Codex each remark that comes while a tool call is open, since only
// then is another reply sure to follow. A goroutine does so, and owns relayed until stopRelay.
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
	steer := func(id, text string) {
		params := codexSteer{Thread: c.thread, Turn: turn, Input: textContent(text)}
		c.rpc.send(rpcOut{Version: rpcVersion, ID: json.RawMessage(`"` + id + `"`), Method: "turn/steer", Params: params})
	}
	if warning := c.warn(); warning != "" {
		steer(fmt.Sprint("warn-", c.turns), warning)
	}
	relaying.Go(func() {
		for ctx.Err() == nil {
			unread, more := c.task.Inbox().Unread()
			for _, remark := range unread[c.relayed:] {
				steer(fmt.Sprint("steer-", c.relayed), remark.Text)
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

// echoed journals a relayed remark or warning, once Codex reports that its thread has this text.
func (c *codex) echoed(text string) {
	c.stopRelay()
	if text == c.warning.Text {
		c.heardWarning()
	}
	unread, _ := c.task.Inbox().Unread()
	if c.relayed > 0 && unread[0].Text == text {
		c.heard(1)
	}
}
