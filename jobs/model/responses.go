package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/packetflow/packetflow/jobs"
)

// responsesItem is an item of a request's input. An assistant message keeps
// its items in Opaque, in order, with a bare Type standing for each call.
// Only reasoning keeps its id: nothing is stored, so no other id means anything.
type responsesItem struct {
	Type      string    `json:"type"`
	Role      jobs.Role `json:"role,omitempty"`
	Content   *string   `json:"content,omitempty"`
	Phase     string    `json:"phase,omitempty"`
	CallID    string    `json:"call_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	Arguments string    `json:"arguments,omitempty"`
	Output    *string   `json:"output,omitempty"`
	// Reasoning is a whole item as it came, and is sent in place of this one.
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
}

const (
	itemMessage   = "message"
	itemCall      = "function_call"
	itemReasoning = "reasoning"
)

func (o *openAI) responses(ctx context.Context, client *http.Client, turn jobs.Turn, omit []string) (jobs.Message, jobs.Usage, error) {
	req := openai.CreateResponseRequest{
		Model: turn.Model, Instructions: turn.System, Input: responsesInput(turn.Messages),
		Stream: true, Store: new(false), MaxOutputTokens: cmp.Or(turn.MaxOutput, o.endpoint.MaxOutput),
	}
	if turn.Effort != "" {
		req.Reasoning = &openai.ResponseReasoning{Effort: turn.Effort}
	}
	if !slices.Contains(omit, fieldCacheKey) {
		req.PromptCacheKey = cacheKey(turn.Job)
	}
	if !slices.Contains(omit, fieldEncrypted) {
		req.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	for _, t := range turn.Tools {
		function := openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Parameters}
		tool := openai.NewResponseFunctionTool(function)
		tool.Parameters["strict"] = false // or every optional property becomes required
		req.Tools = append(req.Tools, tool)
	}
	reply := responsesReply{progress: turn.Progress}
	err := o.stream(ctx, client, "/responses", req, reply.add)
	if !reply.completed {
		return jobs.Message{}, reply.usage, cmp.Or(err, errEndedEarly)
	}
	message, err := reply.message()
	return message, reply.usage, cmp.Or(err, reply.cut)
}

func responsesInput(messages []jobs.Message) []json.RawMessage {
	var input []json.RawMessage
	for _, m := range messages {
		var items []responsesItem
		switch {
		case m.Role == jobs.RoleTool:
			items = []responsesItem{{Type: "function_call_output", CallID: m.CallID, Output: &m.Text}}
		case json.Unmarshal(m.Opaque, &items) != nil && m.Text != "":
			items = []responsesItem{{Type: itemMessage, Role: m.Role, Content: &m.Text}}
		}
		next := 0
		for _, call := range m.Calls {
			for next < len(items) && items[next].Type != itemCall {
				next++
			}
			if next == len(items) {
				items = append(items, responsesItem{})
			}
			items[next] = responsesItem{Type: itemCall, CallID: call.ID, Name: call.Name, Arguments: call.Arguments}
			next++
		}
		for _, item := range items {
			data := item.Reasoning
			if data == nil {
				data, _ = json.Marshal(item) // only strings
			}
			input = append(input, data)
		}
	}
	return input
}

// responsesReply gathers the events of a Responses stream.
type responsesReply struct {
	progress  func(jobs.Event)
	usage     jobs.Usage
	items     []json.RawMessage
	completed bool
	// cut is set if the reply ended early, and open is the item that was being written.
	cut  error
	open json.RawMessage
	// The reply comes twice: in pieces, which are only shown, and then as whole items.
	pieces, kept Size
}

func (r *responsesReply) add(data []byte) error {
	var event struct {
		Type     openai.ResponseStreamEventType
		Delta    string
		Item     json.RawMessage
		Error    json.RawMessage
		Response struct {
			Status     openai.ResponseStatus
			Output     []json.RawMessage
			Error      json.RawMessage
			Incomplete struct{ Reason string } `json:"incomplete_details"`
			Usage      *struct {
				Input         int64        `json:"input_tokens"`
				Output        int64        `json:"output_tokens"`
				InputDetails  tokenDetails `json:"input_tokens_details"`
				OutputDetails tokenDetails `json:"output_tokens_details"`
				statedCost
			}
		}
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return fmt.Errorf("an event cannot be read: %w", err)
	}
	response := event.Response
	if u := response.Usage; u != nil {
		r.usage = jobs.Usage{
			Input: u.Input, Output: u.Output, Reasoning: u.OutputDetails.Reasoning,
			CacheRead: u.InputDetails.CacheRead, CacheWrite: u.InputDetails.CacheWrite, Bill: u.bill(),
		}
	}
	if event.Type == openai.ResponseStreamEventIncomplete || response.Status == openai.ResponseStatusIncomplete {
		r.cut = CutOff(cmp.Or(response.Incomplete.Reason, "incomplete"))
		if r.open != nil {
			r.keep(r.open)
		}
		r.finish(response.Output)
		return cmp.Or(r.kept.Check(), r.cut)
	}
	if event.Type == "error" || present(event.Error) {
		return &ServiceError{Body: string(data)}
	}
	r.pieces.Add(len(event.Delta))
	switch event.Type {
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		r.progress(jobs.Event{Kind: jobs.EventDraft, Text: event.Delta})
	case openai.ResponseStreamEventOutputItemAdded:
		r.open = event.Item
	case openai.ResponseStreamEventOutputItemDone:
		r.keep(event.Item)
		r.open = nil
	case openai.ResponseStreamEventCompleted:
		r.finish(response.Output)
	case openai.ResponseStreamEventFailed:
		return &ServiceError{Body: string(response.Error)}
	}
	return cmp.Or(r.pieces.Check(), r.kept.Check())
}

// finish ends the reply. The stream's last event may repeat all the items in output. Those are
// taken if they say more than the stream did: an item that it lacked, or the rest of one that was cut.
func (r *responsesReply) finish(output []json.RawMessage) {
	if len(output) > len(r.items) || len(output) == len(r.items) && r.open != nil {
		r.items, r.kept = nil, Size{}
		r.keep(output...)
	}
	r.fillReasoning(output)
	r.completed = r.kept.Check() == nil
}

// fillReasoning takes the encrypted reasoning that Azure may give only in the last event.
func (r *responsesReply) fillReasoning(output []json.RawMessage) {
	read := func(raw json.RawMessage) (id string, encrypted bool) {
		var item struct {
			ID        string
			Encrypted string `json:"encrypted_content"`
		}
		_ = json.Unmarshal(raw, &item) // message reports an item that cannot be read
		return item.ID, item.Encrypted != ""
	}
	late := map[string]json.RawMessage{}
	for _, raw := range output {
		if id, encrypted := read(raw); encrypted && id != "" {
			late[id] = raw
		}
	}
	for i, raw := range r.items {
		if id, encrypted := read(raw); !encrypted && late[id] != nil {
			r.items[i] = late[id]
			r.kept.Add(len(late[id]) - len(raw))
		}
	}
}

func (r *responsesReply) keep(items ...json.RawMessage) {
	for _, item := range items {
		r.items = append(r.items, item)
		r.kept.AddPart(len(item))
	}
}

func (r *responsesReply) message() (jobs.Message, error) {
	var (
		message jobs.Message
		kept    []responsesItem
		texts   []string
		// needed says that the items hold more than the message's own text and calls do.
		needed bool
	)
	for _, raw := range r.items {
		var item struct {
			openai.ResponseOutputItem
			Phase     string
			Encrypted string `json:"encrypted_content"`
		}
		if err := json.Unmarshal(raw, &item); err != nil {
			return jobs.Message{}, fmt.Errorf("an item cannot be read: %w", err)
		}
		switch item.Type {
		case itemReasoning:
			// With neither, the item is only a pointer to storage that is off.
			if item.Encrypted != "" || len(item.Content) > 0 {
				kept = append(kept, responsesItem{Type: itemReasoning, Reasoning: raw})
				needed = true
			}
		case itemMessage:
			var parts strings.Builder
			for _, part := range item.Content {
				parts.WriteString(part.Text + part.Refusal)
			}
			text := parts.String()
			texts = append(texts, text)
			kept = append(kept, responsesItem{Type: itemMessage, Role: jobs.RoleAssistant, Content: &text, Phase: item.Phase})
			needed = needed || item.Phase != ""
		case itemCall:
			message.Calls = append(message.Calls, jobs.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
			kept = append(kept, responsesItem{Type: itemCall})
		}
	}
	message.Text = strings.Join(texts, "\n\n")
	var err error
	// The service refuses reasoning that led to nothing.
	for len(kept) > 0 && kept[len(kept)-1].Type == itemReasoning {
		kept = kept[:len(kept)-1]
	}
	if needed && len(kept) > 0 {
		message.Opaque, err = json.Marshal(kept)
	}
	return message, err
}
