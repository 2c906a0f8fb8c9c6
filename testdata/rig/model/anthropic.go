package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/packetflow/packetflow/jobs"
)

func parseAnthropic(req *Request) error {
	var body struct {
		Model     string
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		System    content
		Output    struct{ Effort string } `json:"output_config"`
		Tools     []struct{ Name string }
		Messages  []struct {
			Role    jobs.Role
			Content content
		}
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	if body.MaxTokens <= 0 || req.Header.Get("Anthropic-Version") == "" {
		return errors.New("max_tokens and the anthropic-version header are required")
	}
	req.Model = body.Model
	req.System = body.System.text()
	req.Effort = body.Output.Effort
	req.stream = body.Stream
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	for i, m := range body.Messages {
		if m.Role == "system" {
			req.addSystem(m.Content.text())
			continue
		}
		if len(m.Content) == 0 {
			return fmt.Errorf("messages.%d: content must not be empty", i)
		}
		message := Message{Role: m.Role, Text: m.Content.text()}
		for _, b := range m.Content {
			switch b.Type {
			case "text":
				if b.Text == "" {
					return fmt.Errorf("messages.%d: a text block must not be empty", i)
				}
			case "thinking":
				message.Thinking, message.signature = b.Thinking.text(), b.Signature
			case "tool_use":
				if len(b.Input) == 0 || b.Input[0] != '{' {
					return fmt.Errorf("messages.%d: a tool's input must be an object", i)
				}
				message.Calls = append(message.Calls, Call{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
			case "tool_result":
				result := Message{Role: jobs.RoleTool, CallID: b.ToolUseID, Text: b.Content.text(), Failed: b.IsError}
				req.Messages = append(req.Messages, result)
			}
		}
		if message.Role != jobs.RoleUser || message.Text != "" {
			req.Messages = append(req.Messages, message)
		}
	}
	return nil
}

func writeAnthropic(s *stream, req Request, reply Reply) {
	u := reply.Usage
	usage := object{
		"input_tokens": u.Input - u.CacheRead - u.CacheWrite, "output_tokens": 1,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite,
	}
	message := object{
		"id": "msg_" + s.id, "type": "message", "role": "assistant", "model": req.Model,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage,
	}
	stop := "end_turn"
	if reply.CutOff {
		stop = "max_tokens"
	} else if len(reply.Calls) > 0 {
		stop = "tool_use"
	}
	if !req.stream {
		s.interrupt(reply)
		usage["output_tokens"] = u.Output
		message["stop_reason"] = stop
		message["content"] = wholeBlocks(reply)
		s.w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(s.w, encode(message))
		return
	}

	index := 0
	delta := func(kind, field, text string) {
		s.event("content_block_delta", object{"index": index, "delta": object{"type": kind, field: text}})
	}
	begin := func(empty object, kind, field, text string) {
		s.event("content_block_start", object{"index": index, "content_block": empty})
		for _, piece := range pieces(text) {
			delta(kind, field, piece)
		}
	}
	end := func() {
		s.event("content_block_stop", object{"index": index})
		index++
	}
	s.event("message_start", object{"message": message})
	s.event("ping", object{})
	if reply.Thinking != "" {
		begin(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", reply.Thinking)
		delta("signature_delta", "signature", sign(reply.Thinking))
		end()
	}
	if reply.Text != "" {
		begin(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
		end()
	}
	s.interrupt(reply)
	for _, call := range reply.Calls {
		empty := object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}
		begin(empty, "input_json_delta", "partial_json", call.Arguments)
		end()
	}
	s.event("message_delta", object{
		"delta": object{"stop_reason": stop, "stop_sequence": nil},
		"usage": object{"output_tokens": u.Output, "output_tokens_details": object{"thinking_tokens": u.Reasoning}},
	})
	s.event("message_stop", object{})
}

// wholeBlocks is the content of a reply that is not streamed.
func wholeBlocks(reply Reply) []object {
	blocks := []object{}
	if reply.Thinking != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": reply.Thinking, "signature": sign(reply.Thinking)})
	}
	if reply.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)})
	}
	return blocks
}
