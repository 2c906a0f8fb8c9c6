package codingagent

import (
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// transcript journals what an agent does as a well-formed conversation: each
// reply, and then the result of each of its calls. Agents start a call while
// the reply is still coming, so a message may have to wait for its place.
type transcript struct {
	journal *driver.Journal

	turns    int    // the replies so far
	replying bool   // one has begun, and not ended
	answer   string // the last text that the model wrote
	answered bool   // the last reply has text, and calls nothing

	reply      jobs.Message             // what has come of the reply since the last seal
	unanswered map[string]jobs.ToolCall // calls with no result yet, by id
	waiting    []jobs.Message           // replies and results that are not journalled yet
	open       []string                 // journalled calls whose results are not
}

func newTranscript(t task.Task) transcript {
	return transcript{journal: &driver.Journal{Task: t}, unanswered: map[string]jobs.ToolCall{}}
}

// tell journals a prompt that the agent is sent.
func (t *transcript) tell(text string) {
	t.flush()
	t.answered = false
	t.journal.Say(jobs.Message{Role: jobs.RoleUser, Text: text})
}

func (t *transcript) notice(text string) {
	t.journal.Emit(jobs.Event{Kind: jobs.EventNotice, Text: jobs.Clip(text, maxComplaint)})
}

// beginReply notes that a reply is coming, unless one is already.
func (t *transcript) beginReply() {
	if !t.replying {
		t.replying, t.answered = true, true
		t.turns++
	}
}

// draft shows text as it is written. It is no part of the reply until addText has it.
func (t *transcript) draft(text string) {
	if text != "" {
		t.beginReply()
		t.journal.Emit(jobs.Event{Kind: jobs.EventDraft, Text: text})
	}
}

// addText adds a finished block of text to the reply.
func (t *transcript) addText(text string) {
	t.beginReply()
	if t.reply.Text != "" && text != "" {
		t.reply.Text += "\n\n"
	}
	t.reply.Text += text
}

func (t *transcript) addCall(call jobs.ToolCall) {
	t.beginReply()
	t.answered = false
	t.reply.Calls = append(t.reply.Calls, call)
	t.unanswered[call.ID] = call
}

// addResult records the first result that a known call gets.
func (t *transcript) addResult(id, text string, failed bool) {
	const maxResult = 128 << 10
	if _, ok := t.unanswered[id]; ok {
		delete(t.unanswered, id)
		t.waiting = append(t.waiting, jobs.Message{Role: jobs.RoleTool, CallID: id, Text: jobs.Clip(text, maxResult), Failed: failed})
		t.journalWaiting()
	}
}

// seal makes a message of the reply so far, which lets the results of its calls be journalled. The turn goes on.
func (t *transcript) seal() {
	blank := strings.TrimSpace(t.reply.Text) == ""
	if !blank {
		t.answer = t.reply.Text
	}
	if !blank || len(t.reply.Calls) > 0 {
		t.reply.Role = jobs.RoleAssistant
		t.waiting = append(t.waiting, t.reply)
	}
	t.reply = jobs.Message{}
	t.journalWaiting()
}

func (t *transcript) endReply() {
	if t.replying {
		t.replying = false
		t.answered = t.answered && strings.TrimSpace(t.reply.Text) != ""
		t.seal()
	}
}

// journalWaiting journals each waiting message whose place has come: a result once
// its call is journalled, and a reply once every earlier call has its result.
func (t *transcript) journalWaiting() {
	for {
		i := slices.IndexFunc(t.waiting, func(m jobs.Message) bool {
			return m.Role == jobs.RoleAssistant && len(t.open) == 0 || m.Role == jobs.RoleTool && slices.Contains(t.open, m.CallID)
		})
		if i < 0 {
			return
		}
		m := t.waiting[i]
		t.waiting = slices.Delete(t.waiting, i, i+1)
		t.open = slices.DeleteFunc(t.open, func(id string) bool { return id == m.CallID })
		for _, call := range m.Calls {
			t.open = append(t.open, call.ID)
		}
		t.journal.Say(m)
	}
}

// flush journals all that is left, and gives each call a result.
func (t *transcript) flush() {
	t.endReply()
	for _, id := range slices.Sorted(maps.Keys(t.unanswered)) {
		t.addResult(id, "The agent stopped before it reported this call's result.", true)
	}
	t.journal.Flush()
}
