package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/packetflow/packetflow/jobs"
)

type responsesItem struct {
	Type, Name, Arguments    string
	Role                     jobs.Role
	Content, Output, Summary content
	CallID                   string `json:"call_id"`
	Encrypted                string `json:"encrypted_content"`
	Tools                    []responsesTool
}

// responsesTool is a tool, or a namespace of them.
type responsesTool struct {
	Type, Name string
	Tools      []responsesTool
}

func (r *Request) offer(tools []responsesTool) {
	for _, tool := range tools {
		if tool.Type == "namespace" {
			r.offer(tool.Tools)
		} else {
			r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Type))
		}
	}
}

func parseResponses(req *Request) error {
	var body struct {
		Model, Instructions string
		Stream              bool
		Reasoning           struct{ Effort string }
		Tools               []responsesTool
		Input               []responsesItem
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model = body.Model
	req.System = body.Instructions
	req.Effort = body.Reasoning.Effort
	req.stream = body.Stream
	req.offer(body.Tools)
	// The items of one reply make one message.
	assistant := func() *Message {
		if n := len(req.Messages); n == 0 || req.Messages[n-1].Role != jobs.RoleAssistant {
			req.Messages = append(req.Messages, Message{Role: jobs.RoleAssistant})
		}
		return &req.Messages[len(req.Messages)-1]
	}
	for _, item := range body.Input {
		switch {
		case item.Type == "additional_tools": // where Codex puts them for its newer models
			req.offer(item.Tools)
		case item.Type == "reasoning":
			m := assistant()
			m.Thinking, m.signature = item.Summary.text(), item.Encrypted
		case item.Type == "function_call":
			m := assistant()
			m.Calls = append(m.Calls, Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		case item.Type == "function_call_output":
			req.Messages = append(req.Messages, Message{Role: jobs.RoleTool, CallID: item.CallID, Text: item.Output.text()})
		case item.Role == jobs.RoleAssistant:
			assistant().Text += item.Content.text()
		case item.Role == "system" || item.Role == "developer":
			req.addSystem(item.Content.text())
		case item.Role != "":
			req.Messages = append(req.Messages, Message{Role: item.Role, Text: item.Content.text()})
		}
	}
	return nil
}

func writeResponses(s *stream, req Request, reply Reply) {
	output := []object{}
	response := object{
		"id": "resp_" + s.id, "object": "response", "created_at": 1, "model": req.Model, "status": "in_progress", "output": output,
	}
	event := func(name string, value object) {
		value["sequence_number"] = s.sequence
		s.sequence++
		s.event("response."+name, value)
	}
	var item object
	begin := func(prefix string, fields object) {
		item = fields
		item["id"] = fmt.Sprintf("%s_%s_%d", prefix, s.id, len(output))
		event("output_item.added", object{"output_index": len(output), "item": item})
	}
	inside := func(name string, value object) {
		value["item_id"], value["output_index"] = item["id"], len(output)
		event(name, value)
	}
	end := func(fields object) {
		maps.Copy(item, fields)
		event("output_item.done", object{"output_index": len(output), "item": item})
		output = append(output, item)
	}

	event("created", object{"response": response})
	if reply.Thinking != "" {
		begin("rs", object{"type": "reasoning", "summary": []object{}})
		end(object{"summary": []object{{"type": "summary_text", "text": reply.Thinking}}, "encrypted_content": sign(reply.Thinking)})
	}
	if reply.Text != "" {
		part := object{"type": "output_text", "text": "", "annotations": []object{}}
		begin("msg", object{"type": "message", "role": "assistant", "status": "in_progress", "content": []object{}})
		inside("content_part.added", object{"content_index": 0, "part": part})
		for _, piece := range pieces(reply.Text) {
			inside("output_text.delta", object{"content_index": 0, "delta": piece})
		}
		part["text"] = reply.Text
		inside("output_text.done", object{"content_index": 0, "text": reply.Text})
		inside("content_part.done", object{"content_index": 0, "part": part})
		end(object{"status": "completed", "content": []object{part}})
	}
	s.interrupt(reply)
	for _, call := range reply.Calls {
		begin("fc", object{"type": "function_call", "status": "in_progress", "call_id": call.ID, "name": call.Name, "arguments": ""})
		for _, piece := range pieces(call.Arguments) {
			inside("function_call_arguments.delta", object{"delta": piece})
		}
		inside("function_call_arguments.done", object{"arguments": call.Arguments})
		end(object{"status": "completed", "arguments": call.Arguments})
	}
	status := "completed"
	if reply.CutOff {
		status = "incomplete"
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	response["status"], response["output"] = status, output
	u := reply.Usage
	response["usage"] = object{
		"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Total(),
		"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	event(status, object{"response": response})
}
