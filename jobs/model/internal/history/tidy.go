// Package history shapes a conversation into one that any model service takes.
// The same conversation always gives the same result, and a longer one keeps
// the start of it, so that a provider's prompt cache stays useful.
package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Tidy returns a copy in which each call is followed by one result, in the
// order of the calls. Arguments are JSON objects, and no message is blank.
func Tidy(messages []jobs.Message) []jobs.Message {
	tidy := make([]jobs.Message, 0, len(messages))
	for i, m := range messages {
		if m.Role == jobs.RoleTool {
			continue
		}
		if len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
			m.Text = "(empty)"
		}
		m.Calls = slices.Clone(m.Calls)
		tidy = append(tidy, m)
		for j, call := range m.Calls {
			// The call's result has told the model what was wrong with them.
			if !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") || !json.Valid([]byte(call.Arguments)) {
				m.Calls[j].Arguments = "{}"
			}
			tidy = append(tidy, result(call.ID, messages[i+1:]))
		}
	}
	return tidy
}

func result(id string, later []jobs.Message) jobs.Message {
	for _, m := range later {
		if m.Role == jobs.RoleAssistant {
			break
		}
		if m.Role == jobs.RoleTool && m.CallID == id {
			return m
		}
	}
	return jobs.Message{Role: jobs.RoleTool, CallID: id, Failed: true, Text: "The call was interrupted before it gave a result."}
}

// Alternate returns a copy of tidy messages in which each of the user's follows
// a reply, or is the first. Neighbours are joined, and one that follows a tool's
// result gets a short reply before it.
func Alternate(messages []jobs.Message) []jobs.Message {
	var turns []jobs.Message
	for i, m := range messages {
		switch {
		case i == 0 || m.Role != jobs.RoleUser:
		case messages[i-1].Role == jobs.RoleUser:
			turns[len(turns)-1].Text += "\n\n" + m.Text
			continue
		case messages[i-1].Role == jobs.RoleTool:
			turns = append(turns, jobs.Message{Role: jobs.RoleAssistant, Text: "I have the results."})
		}
		turns = append(turns, m)
	}
	return turns
}

// NameCalls gives a new id to each call of reply whose id is empty, or taken
// by another call of it or of the earlier messages.
func NameCalls(reply jobs.Message, earlier []jobs.Message) jobs.Message {
	taken := map[string]bool{"": true}
	for _, m := range earlier {
		for _, call := range m.Calls {
			taken[call.ID] = true
		}
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		id := &reply.Calls[i].ID
		for n := len(taken); taken[*id]; n++ {
			*id = fmt.Sprintf("call%05d", n) // nine letters and digits, as Mistral demands
		}
		taken[*id] = true
	}
	return reply
}

// Forget removes the opaque data from messages, and reports whether there was any.
func Forget(messages []jobs.Message) bool {
	found := false
	for i := range messages {
		found = found || messages[i].Opaque != nil
		messages[i].Opaque = nil
	}
	return found
}
