package conversation

import (
	"slices"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxHistory bounds the bytes of talk that a turn carries, and those of tool
	// output. It is more than any model's context holds: fitting that is the job's work.
	maxHistory = 4 << 20
	leftOut    = "[The conversation's first turns are left out, to make room.]\n\n"
)

// history is the conversation as the turns have left it, from its latest
// summary on. Past limit, the oldest tool output is dropped. Whole turns go only
// where nothing summarised them in time, as in a conversation of the first release.
func history(db *store.Store, turns []manifest.Turn, limit int) ([]jobs.Message, error) {
	var kept [][]jobs.Message
	var talk, output int // the bytes so far of all but tools' output, and of that
	cut := false
	for i := range slices.Backward(turns) {
		messages, whole, err := messagesOf(db, turns[:i+1])
		if err != nil {
			return nil, err
		}
		for j, m := range slices.Backward(messages) {
			talk += talkSize(m)
			if m.Role == jobs.RoleTool {
				output += len(m.Text)
			}
			if m.Role == jobs.RoleTool && output > limit {
				messages[j].Text = jobs.OutputDropped
			}
		}
		cut = talk > limit
		switch {
		case !cut && len(messages) > 0:
			kept = append(kept, messages)
		case cut && len(kept) == 0:
			kept = append(kept, firstAndLast(messages, limit)) // without its last turn the conversation would make no sense
		}
		if cut || whole {
			break
		}
	}
	slices.Reverse(kept)
	all := slices.Concat(kept...)
	if cut {
		all[0].Text = leftOut + all[0].Text
	}
	if cut || output > limit {
		for i := range all {
			all[i].Opaque = nil // signed reasoning may be bound to what was left out
		}
	}
	return all, nil
}

// talkSize is the bytes of a message, apart from a tool's output.
func talkSize(m jobs.Message) int {
	if m.Role == jobs.RoleTool {
		return 0
	}
	size := len(m.Text) + len(m.Opaque)
	for _, call := range m.Calls {
		size += len(call.Arguments)
	}
	return size
}

// firstAndLast shortens a turn to its first and last message, within limit.
func firstAndLast(messages []jobs.Message, limit int) []jobs.Message {
	first, last := messages[0], messages[len(messages)-1]
	first.Text, last.Text = jobs.Clip(first.Text, limit/2), jobs.Clip(last.Text, limit/2)
	return []jobs.Message{first, last}
}

// messagesOf is what the last of turns adds to the conversation. If whole is
// set, they begin with a summary that stands for all earlier turns.
func messagesOf(db *store.Store, turns []manifest.Turn) (messages []jobs.Message, whole bool, _ error) {
	earlier, turn := turns[:len(turns)-1], turns[len(turns)-1]
	var talk jobs.Conversation
	err := db.EachEvent(turn.Job, func(e jobs.Event) {
		talk.Apply(e)
		whole = whole || e.Compaction != nil
	})
	if err != nil {
		return nil, false, err
	}
	if turn.Compact && whole {
		return talk.Messages, true, nil
	}
	if !turn.Compact {
		messages, err = answered(db, turn, talk.Messages)
	}
	if whole || err != nil {
		return messages, whole, err
	}
	digest, err := storedDigest(db, earlier, summaryJob(turn))
	return append(digest, messages...), digest != nil, err
}

// answered completes a turn's transcript, so that it goes from the user's message
// to an answer. If it has expired or never began, the turn's own text and result stand in.
func answered(db *store.Store, turn manifest.Turn, messages []jobs.Message) ([]jobs.Message, error) {
	if len(messages) == 0 {
		messages = []jobs.Message{{Role: jobs.RoleUser, Text: turn.Text}}
	}
	if last := messages[len(messages)-1]; last.Role == jobs.RoleAssistant && len(last.Calls) == 0 {
		return messages, nil
	}

	job, err := db.Job(turn.Job)
	answer := "[This turn failed before it had an answer.]"
	switch {
	case err != nil && jobs.CodeOf(err) != jobs.CodeNotFound:
		return nil, err
	case job.Status == jobs.Completed:
		answer = job.Result.Summary
	case job.Status == jobs.Cancelled:
		answer = "[The user interrupted this turn.]"
	}
	return append(messages, jobs.Message{Role: jobs.RoleAssistant, Text: answer}), nil
}
