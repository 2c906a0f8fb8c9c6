package history

import (
	"cmp"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// A budget is shared out in this order: the setup, the user's own messages, and
// what is then free. A conversation is crowded once two thirds of that cannot
// be dropped, and a compaction leaves at most about half of it. So compactions
// never follow each other, and the prompt cache lasts between them.
const (
	// The divisors of the free bytes.
	summaryShare, filesShare, latestShare = 6, 12, 4
	// leastFree keeps those shares well above the digest's own wording.
	leastFree = 8000
	// mostSummary is about as much as a model writes when it is asked for notes.
	mostSummary = 24 << 10
	// leastTask is what a first message keeps that has to be shortened.
	leastTask = 2000
	// askedRoom bounds a compaction that the user asked for, in a window of any size.
	askedRoom = 96 << 10
)

// Plan says what a compaction keeps of a tidy conversation.
type Plan struct {
	messages []jobs.Message
	// quoted has the text of each of the user's messages that stays, by index.
	quoted map[int]string
	free   int
	// tail is the index from which all messages stay as they are, and tailSize what they cost.
	tail, tailSize int
	// underway says that the model is in the middle of its work.
	underway bool
}

// Crowded reports whether dropping tool output, which made fitted of whole,
// leaves too little room to work in.
func Crowded(whole, fitted jobs.Conversation, budget int) bool {
	if Size(whole) <= budget {
		return false
	}
	p := newPlan(whole, budget, true)
	fixed := 0
	for i, m := range fitted.Messages {
		fixed += p.cost(i, withoutOutput(m))
	}
	return fixed > p.free*2/3
}

// PlanRoom plans for a crowded conversation, whose latest messages stay. With bound, the service
// refuses reasoning once anything before it has changed, so no reply that has reasoning can stay.
func PlanRoom(c jobs.Conversation, budget int, bound bool) Plan {
	p := newPlan(c, budget, true)
	size, unseen := 0, true
	for i, m := range slices.Backward(p.messages) {
		if unseen {
			m = withoutOutput(m) // Fit shortens these results if it must
		}
		unseen = unseen && m.Role != jobs.RoleAssistant
		size += p.cost(i, m)
		if size > p.free/latestShare || m.Digest != nil || bound && m.Opaque != nil {
			break
		}
		if m.Role != jobs.RoleTool {
			p.tail, p.tailSize = i, size
		}
	}
	return p
}

// PlanAll plans to summarise all of a conversation that is at rest.
func PlanAll(c jobs.Conversation, budget int) Plan {
	return newPlan(c, min(budget, askedRoom), false)
}

func newPlan(c jobs.Conversation, budget int, underway bool) Plan {
	p := Plan{messages: c.Messages, quoted: map[int]string{}, tail: len(c.Messages), underway: underway}
	room := budget - Size(jobs.Conversation{Setup: c.Setup})
	p.free = max(room-p.quote(room), budget/4, leastFree)
	return p
}

// quote chooses the user's messages that stay, and returns their size. Work
// that is under way keeps the last and the first, which is the task. Of the
// others the shortest stay, since a long one is more often a pasted file than
// an instruction.
func (p *Plan) quote(room int) (size int) {
	var own []int
	for i, m := range p.messages {
		if byUser(m) {
			own = append(own, i)
		}
	}
	keep := func(i int, text string) {
		p.quoted[i] = text
		size += overhead + len(text)
	}
	if n := len(own); p.underway && n > 0 {
		keep(own[n-1], p.messages[own[n-1]].Text)
		own = own[:n-1]
	}
	if p.underway && len(own) > 0 {
		keep(own[0], jobs.Clip(p.messages[own[0]].Text, max(room*3/4-size, leastTask)))
		own = own[1:]
	}
	slices.SortFunc(own, func(a, b int) int { return cmp.Or(len(p.messages[a].Text)-len(p.messages[b].Text), b-a) })
	limit := size + max(room-size, leastFree)/3
	for _, i := range own {
		if size+messageSize(p.messages[i]) <= limit {
			keep(i, p.messages[i].Text)
		}
	}
	return size
}

func byUser(m jobs.Message) bool { return m.Role == jobs.RoleUser && !m.Aside }

// cost is how much of the free bytes message i takes in the form m. What is quoted of it has been counted already.
func (p *Plan) cost(i int, m jobs.Message) int {
	if text, ok := p.quoted[i]; ok {
		return len(m.Text) - len(text)
	}
	return messageSize(m)
}

// withoutOutput is m with a tool's output dropped, as Fit would drop it.
func withoutOutput(m jobs.Message) jobs.Message {
	if m.Role == jobs.RoleTool && len(m.Text) > len(jobs.OutputDropped) {
		m.Text = jobs.OutputDropped
	}
	return m
}

// SummaryRoom is the most bytes that the summary may have.
func (p Plan) SummaryRoom() int { return min(p.free/summaryShare, mostSummary) }

// Compaction carries the plan out.
func (p Plan) Compaction(summary string) *jobs.Compaction {
	var kept []jobs.Message
	verbatim := true
	for i, m := range p.messages[:p.tail] {
		text, ok := p.quoted[i]
		verbatim = verbatim && (!byUser(m) || text == m.Text)
		if ok {
			kept = append(kept, jobs.Message{Role: jobs.RoleUser, Text: text})
		}
	}
	digest := &jobs.Digest{Summary: jobs.Clip(summary, p.SummaryRoom()), Files: changedFiles(p.messages)}
	kept = append(kept, jobs.Message{Role: jobs.RoleUser, Text: p.word(digest, verbatim), Aside: true, Digest: digest})
	return &jobs.Compaction{Messages: append(kept, p.messages[p.tail:]...)}
}
