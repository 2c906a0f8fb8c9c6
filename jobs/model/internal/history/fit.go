package history

import (
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// leastOutput is what the newest results keep, however little room there is.
	leastOutput = 1000
	// overhead stands for the framing of a message, a call or a tool.
	overhead = 24
)

// Size estimates how much of a context window c fills, in bytes of text.
func Size(c jobs.Conversation) int {
	size := len(c.System)
	for _, tool := range c.Tools {
		size += overhead + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	for _, m := range c.Messages {
		size += messageSize(m)
	}
	return size
}

func messageSize(m jobs.Message) int {
	size := overhead + len(m.Text) + len(m.Opaque)/2 // much of it is encoding
	for _, call := range m.Calls {
		size += overhead + len(call.Name) + len(call.Arguments)
	}
	return size
}

// Fit drops tool output from a tidy conversation until it is within budget, if
// it can be. It replays the conversation, and at each request that would have
// been too large it drops the oldest output down to half the budget. So the
// start of the conversation changes seldom, and no state is needed.
//
// Where reasoning is bound to all that came before it, a change voids it, and
// it is dropped at the same step.
func Fit(c jobs.Conversation, budget int, bound bool) jobs.Conversation {
	all := slices.Clone(c.Messages)
	size := Size(jobs.Conversation{Setup: c.Setup})
	newest := 0 // where the messages that the model has not seen start
	for i, m := range all {
		size += messageSize(m)
		if m.Role == jobs.RoleAssistant {
			newest = i + 1
			continue
		}
		endsRequest := i+1 == len(all) || all[i+1].Role == jobs.RoleAssistant
		if !endsRequest || size <= budget {
			continue
		}
		saved := drop(all[:newest], size-budget/2)
		if saved > 0 && bound {
			Forget(all[:newest])
		}
		size = Size(jobs.Conversation{Setup: c.Setup, Messages: all[:i+1]})
		size -= clip(all[newest:i+1], size-budget)
	}
	c.Messages = all
	return c
}

// drop replaces results, oldest first, until it has saved the bytes wanted.
func drop(messages []jobs.Message, wanted int) (saved int) {
	for i, m := range messages {
		if saved < wanted && m.Role == jobs.RoleTool && len(m.Text) > len(jobs.OutputDropped) {
			saved += len(m.Text) - len(jobs.OutputDropped)
			messages[i].Text = jobs.OutputDropped
		}
	}
	return saved
}

// clip shortens the longest results until it has saved the bytes wanted.
func clip(messages []jobs.Message, wanted int) (saved int) {
	if wanted <= 0 {
		return 0
	}
	var lengths []int
	room := -wanted
	for _, m := range messages {
		if m.Role == jobs.RoleTool {
			lengths = append(lengths, len(m.Text))
			room += len(m.Text)
		}
	}
	slices.Sort(lengths)
	limit := 0
	for i, length := range lengths { // a short result leaves its share to the rest
		limit = room / (len(lengths) - i)
		if length > limit {
			break
		}
		room -= length
	}
	for i, m := range messages {
		if m.Role == jobs.RoleTool {
			messages[i].Text = jobs.Clip(m.Text, max(limit, leastOutput))
			saved += len(m.Text) - len(messages[i].Text)
		}
	}
	return saved
}
