package model

import (
	"encoding/json"

	"github.com/packetflow/packetflow/jobs"
)

func parseChat(req *Request) error {
	type function struct{ Name, Arguments string }
	var body struct {
		Model    string
		Stream   bool
		Effort   string `json:"reasoning_effort"`
		Tools    []struct{ Function function }
		Messages []struct {
			Role      jobs.Role
			Content   content
			Reasoning string `json:"reasoning_content"`
			CallID    string `json:"tool_call_id"`
			Calls     []struct {
				ID       string
				Function function
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model, req.Effort, req.stream = body.Model, body.Effort, body.Stream
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	for _, m := range body.Messages {
		if m.Role == "system" || m.Role == "developer" {
			req.addSystem(m.Content.text())
			continue
		}
		message := Message{Role: m.Role, Text: m.Content.text(), Thinking: m.Reasoning, CallID: m.CallID}
		for _, call := range m.Calls {
			message.Calls = append(message.Calls, Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		req.Messages = append(req.Messages, message)
	}
	return nil
}

func writeChat(s *stream, req Request, reply Reply) {
	chunk := func(choices ...object) object {
		return object{
			"id": "chatcmpl-" + s.id, "object": "chat.completion.chunk", "created": 1, "model": req.Model,
			"choices": append([]object{}, choices...),
		}
	}
	delta := func(delta object) { s.data(chunk(object{"index": 0, "delta": delta, "finish_reason": nil})) }

	delta(object{"role": "assistant", "content": ""})
	for _, piece := range pieces(reply.Thinking) {
		delta(object{"reasoning_content": piece})
	}
	for _, piece := range pieces(reply.Text) {
		delta(object{"content": piece})
	}
	s.interrupt(reply)
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		delta(object{"tool_calls": []object{{
			"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""},
		}}})
		for _, piece := range pieces(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	if reply.CutOff {
		finish = "length"
	}
	s.data(chunk(object{"index": 0, "delta": object{}, "finish_reason": finish}))
	last, u := chunk(), reply.Usage
	last["usage"] = object{
		"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Total(),
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	s.data(last)
	s.write("data: [DONE]")
}
