package loop

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxCuts is how many replies in a row may be cut off, and so how many one answer may take.
	maxCuts = 10
	// maxFruitless is how many replies in a row may be cut off before a word or a whole call.
	maxFruitless = 4
)

// What a model is told of a reply that was cut off.
const (
	cutInText = "Your reply was cut off at the length limit. Go on from the very next character, with no preamble and no repetition: " +
		"the parts are joined as they are."
	cutInThought = "Your reply reached the length limit before it said or called anything. Think less, and take one small step."
	cutInCall    = "This call was not run: your reply reached the length limit before the call was complete. Do it in smaller pieces, " +
		"one to a reply. For a long file, write its first part and then add the rest part by part, or split it into several files."
)

// cuts are the replies in a row that ended at the length limit with no whole call.
type cuts struct {
	// text is the answer so far, which the next reply goes on from.
	text             string
	count, fruitless int
}

// goOnFrom takes what can be used of a reply that was cut off, and tells the
// model how to go on. It reports whether the job has its answer.
func (l *loop) goOnFrom(ctx context.Context, reply jobs.Message) (done bool, err error) {
	l.empty = 0
	switch {
	case isEmpty(reply):
		l.cuts.count++
		l.cuts.fruitless++
		if l.cuts.text == "" {
			l.tell(cutInThought)
		} else {
			l.tell(cutInText)
		}
	case len(reply.Calls) == 0:
		l.hear(reply)
		l.cuts = cuts{text: l.text, count: l.cuts.count + 1}
		l.tell(cutInText)
	default:
		l.hear(reply)
		whole := wholeCalls(reply.Calls)
		l.refuse(reply.Calls[len(whole):], cutInCall)
		if len(whole) > 0 {
			l.cuts = cuts{}
			return l.act(ctx, jobs.Message{Calls: whole})
		}
		l.cuts = cuts{count: l.cuts.count + 1, fruitless: l.cuts.fruitless + 1}
	}
	if l.cuts.endless() {
		return false, jobs.Errorf(jobs.CodeFailed, "the model's reply was cut off at the length limit %d times in a row: "+
			"raise the provider's max_output_tokens or correct its context_window in config.toml, or ask for less at once", l.cuts.count)
	}
	return false, nil
}

func (c cuts) endless() bool {
	return c.count >= maxCuts || c.fruitless >= maxFruitless || len(c.text) > jobs.MaxSummary
}

// wholeCalls are those that a cut reply finished. The last is never one, even
// if it parses: some servers close its JSON themselves.
func wholeCalls(calls []jobs.ToolCall) []jobs.ToolCall {
	calls = calls[:len(calls)-1]
	if i := slices.IndexFunc(calls, func(call jobs.ToolCall) bool { return !json.Valid([]byte(call.Arguments)) }); i >= 0 {
		return calls[:i]
	}
	return calls
}
