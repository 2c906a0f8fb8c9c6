package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

var errEndedEarly = errors.New("the stream ended early")

type chatChunk struct {
	Choices []struct {
		Delta struct {
			chatMessage
			Refusal string
		}
		Finish string `json:"finish_reason"`
		Error  json.RawMessage
	}
	Usage *struct {
		Prompt     int64        `json:"prompt_tokens"`
		Completion int64        `json:"completion_tokens"`
		Total      int64        `json:"total_tokens"`
		CacheHit   int64        `json:"prompt_cache_hit_tokens"`
		Input      tokenDetails `json:"prompt_tokens_details"`
		Output     tokenDetails `json:"completion_tokens_details"`
		statedCost
	}
	Error json.RawMessage
}

type tokenDetails struct {
	CacheRead  int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

// chatReply gathers the chunks of a chat stream.
type chatReply struct {
	progress func(jobs.Event)
	shown    thoughtFilter
	size     Size
	usage    jobs.Usage
	finish   string
	calls    []*partialCall
	details  []reasoningDetail
	extra    json.RawMessage

	text, thinking, plain, reasoning strings.Builder
	hasReasoning                     bool
}

type partialCall struct {
	chatCall
	arguments strings.Builder
}

func (r *chatReply) add(event []byte) error {
	var chunk chatChunk
	if err := json.Unmarshal(event, &chunk); err != nil {
		return fmt.Errorf("an event cannot be read: %w", err)
	}
	if u := chunk.Usage; u != nil {
		r.usage = jobs.Usage{
			// Gemini and xAI count reasoning in the total alone.
			Input: u.Prompt, Output: max(u.Completion, u.Total-u.Prompt), Reasoning: u.Output.Reasoning,
			CacheRead: max(u.Input.CacheRead, u.CacheHit), CacheWrite: u.Input.CacheWrite, Bill: u.bill(),
		}
	}
	if present(chunk.Error) {
		return &ServiceError{Body: string(event)}
	}
	for _, choice := range chunk.Choices {
		if present(choice.Error) {
			return &ServiceError{Body: string(choice.Error)}
		}
		delta := choice.Delta
		r.finish = cmp.Or(choice.Finish, r.finish)
		r.write(&r.text, delta.Content.text+delta.Refusal)
		r.progress(jobs.Event{Kind: jobs.EventDraft, Text: r.shown.pass(delta.Content.text + delta.Refusal)})
		r.write(&r.thinking, delta.Content.thinking)
		if len(r.details) == 0 { // the details hold the same text, with its signature
			r.write(&r.plain, delta.Plain)
		}
		if content := delta.chatReasoning.Content; content != nil {
			r.hasReasoning = true
			r.write(&r.reasoning, *content)
		}
		r.replace(&r.extra, delta.Extra)
		for _, detail := range delta.Details {
			r.addDetail(detail)
		}
		for _, call := range delta.Calls {
			r.addCall(call)
		}
	}
	return r.size.Check()
}

// write adds a piece to one of the reply's texts.
func (r *chatReply) write(text *strings.Builder, piece string) {
	text.WriteString(piece)
	r.size.Add(len(piece))
}

// replace sets one of the reply's values, unless the new one is empty.
func (r *chatReply) replace(old *json.RawMessage, value json.RawMessage) {
	if present(value) {
		r.size.Add(len(value) - len(*old))
		*old = value
	}
}

// addCall takes a piece of a tool call. Pieces should be told apart by their
// index, but some servers send whole calls with no index, or all with zero.
func (r *chatReply) addCall(piece chatCall) {
	var call *partialCall
	for _, c := range slices.Backward(r.calls) {
		if piece.Index == nil || c.Index != nil && *c.Index == *piece.Index {
			call = c
			break
		}
	}
	if call == nil || call.endedBy(piece) {
		call = &partialCall{chatCall: chatCall{Index: piece.Index}}
		r.calls = append(r.calls, call)
		r.size.AddPart(0)
	}
	if call.ID == "" {
		call.ID = piece.ID
		r.size.Add(len(piece.ID))
	}
	if call.Function.Name == "" {
		call.Function.Name = piece.Function.Name
		r.size.Add(len(piece.Function.Name))
	}
	r.write(&call.arguments, piece.Function.Arguments)
	r.replace(&call.Extra, piece.Extra)
}

// endedBy reports whether piece starts another call.
func (c *partialCall) endedBy(piece chatCall) bool {
	name, arguments := piece.Function.Name, piece.Function.Arguments
	if name == "" || c.Function.Name == "" {
		return false
	}
	return name != c.Function.Name || piece.ID != "" && piece.ID != c.ID ||
		strings.HasPrefix(arguments, "{") && json.Valid([]byte(c.arguments.String()))
}

func (r *chatReply) message() (jobs.Message, error) {
	var cut error
	switch r.finish {
	case "":
		return jobs.Message{}, errEndedEarly
	case "stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence":
	case "length", "model_length", "max_tokens":
		cut = CutOff(r.finish)
	default:
		if strings.HasPrefix(r.finish, "content_filter") {
			return jobs.Message{}, CutOff(r.finish)
		}
		return jobs.Message{}, &ServiceError{Body: "the reply ended with " + r.finish}
	}

	thought, answer := splitThought(r.text.String())
	message := jobs.Message{Text: answer}
	kept := chatOpaque{Thinking: r.thinking.String(), Thought: thought, CallExtras: map[int]json.RawMessage{}}
	kept.Details, kept.Extra = r.details, r.extra
	if len(r.details) == 0 {
		kept.Plain = r.plain.String()
	}
	if r.hasReasoning {
		kept.Content = new(r.reasoning.String())
	}
	for i, call := range r.calls {
		message.Calls = append(message.Calls, jobs.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.arguments.String()})
		if present(call.Extra) {
			kept.CallExtras[i] = call.Extra
		}
	}
	opaque, err := json.Marshal(kept)
	if string(opaque) != "{}" {
		message.Opaque = opaque
	}
	return message, cmp.Or(err, cut)
}

// reasoningDetail is an entry of OpenRouter's reasoning_details. Its fields
// vary with the model behind it, and all of them must go back.
type reasoningDetail map[string]json.RawMessage

func (d reasoningDetail) size() (bytes int) {
	for name, value := range d {
		bytes += fieldBytes + len(name) + len(value)
	}
	return bytes
}

// fieldBytes stands for the memory that a field of a reasoningDetail takes even when empty.
const fieldBytes = 64

// addDetail joins a streamed piece of text or summary to the entry that it
// continues. A signature ends an entry; the index tells nothing.
func (r *chatReply) addDetail(piece reasoningDetail) {
	field := map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}[string(piece["type"])]
	var last reasoningDetail
	if len(r.details) > 0 {
		last = r.details[len(r.details)-1]
	}
	if field == "" || string(last["type"]) != string(piece["type"]) || present(last["signature"]) {
		r.details = append(r.details, piece)
		r.size.AddPart(piece.size())
		return
	}
	before := last.size()
	for name, value := range piece {
		switch old := last[name]; {
		case !present(value):
		case name == field && present(old) && old[0] == '"' && value[0] == '"':
			last[name] = append(old[:len(old)-1], value[1:]...) // joins two JSON strings
		default:
			last[name] = value
		}
	}
	r.size.Add(last.size() - before)
}

func present(value json.RawMessage) bool {
	return len(value) > 0 && string(value) != "null" && string(value) != `""`
}
