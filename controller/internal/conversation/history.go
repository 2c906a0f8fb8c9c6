package conversation

import (
	"cmp"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxHistory bounds the bytes that a turn carries, tool output included.
	maxHistory  = 4 << 20
	usualWindow = 128_000
	leftOut     = "[The conversation's first turns are left out, to make room.]\n\n"
)

// room is how many bytes of earlier talk a model is given: about half its
// window. Tool output does not count, since a model's client drops that itself.
func room(choice config.Choice) int {
	window := usualWindow
	if endpoint := cmp.Or(choice.Gateway, choice.Model.Endpoint); endpoint != nil {
		window = cmp.Or(endpoint.ContextWindow, window)
	}
	return window * 3 / 2
}

// history is the messages of as many of the latest turns as there is room for.
func history(db *store.Store, turns []manifest.Turn, room int) ([]jobs.Message, error) {
	var kept [][]jobs.Message
	talk, total := 0, 0
	for _, turn := range slices.Backward(turns) {
		messages, err := messagesOf(db, turn)
		if err != nil {
			return nil, err
		}
		moreTalk, output := measure(messages)
		talk, total = talk+moreTalk, total+moreTalk+output
		if talk > room || total > maxHistory {
			if len(kept) > 0 {
				break
			}
			// Without its last turn the conversation would make no sense.
			messages = []jobs.Message{messages[0], messages[len(messages)-1]}
			for i := range messages {
				messages[i].Text, messages[i].Opaque = jobs.Clip(messages[i].Text, room/2), nil
			}
		}
		kept = append(kept, messages)
	}
	slices.Reverse(kept)
	all := slices.Concat(kept...)
	if len(kept) < len(turns) {
		all[0].Text = leftOut + all[0].Text
		for i := range all {
			all[i].Opaque = nil // signed reasoning may be bound to what was left out
		}
	}
	return all, nil
}

func measure(messages []jobs.Message) (talk, output int) {
	for _, m := range messages {
		if m.Role == jobs.RoleTool {
			output += len(m.Text)
			continue
		}
		talk, output = talk+len(m.Text), output+len(m.Opaque)
		for _, call := range m.Calls {
			talk += len(call.Arguments)
		}
	}
	return talk, output
}

// messagesOf is a turn's transcript, from the user's message to an answer. If
// that has expired or never began, the turn's own text and result stand in.
func messagesOf(db *store.Store, turn manifest.Turn) ([]jobs.Message, error) {
	var talk jobs.Conversation
	if err := db.EachEvent(turn.Job, talk.Apply); err != nil {
		return nil, err
	}
	if len(talk.Messages) == 0 {
		talk.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: turn.Text}}
	}
	if last := talk.Messages[len(talk.Messages)-1]; last.Role == jobs.RoleAssistant && len(last.Calls) == 0 {
		return talk.Messages, nil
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
	return append(talk.Messages, jobs.Message{Role: jobs.RoleAssistant, Text: answer}), nil
}
