package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
)

// defaultMaxOutput is a reply's limit in tokens. The API demands one, and every current model allows this.
const defaultMaxOutput = 64_000

// block is a content block of a reply. A reply with thinking keeps its blocks
// in Opaque, in order, with a bare Type standing for each call.
type block struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Thinking  string `json:"thinking,omitempty"`
	Signature string `json:"signature,omitempty"`
	Data      string `json:"data,omitempty"`
}

const (
	blockText     = "text"
	blockThinking = "thinking"
	blockRedacted = "redacted_thinking"
	blockCall     = "tool_use"
)

func anthropicProtocol(endpoint jobs.Endpoint) model.Protocol {
	base, query := route.Split(endpoint.BaseURL)
	// The SDK adds /v1, which users of other tools are used to writing, and would drop a query.
	base = strings.TrimSuffix(base, "/v1")
	withQuery := option.WithMiddleware(func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		req.URL.RawQuery = strings.TrimPrefix(query, "?")
		return next(req)
	})
	limit := defaultMaxOutput
	if endpoint.ContextWindow > 0 {
		limit = min(limit, endpoint.ContextWindow/4)
	}
	limit = cmp.Or(endpoint.MaxOutput, limit)

	return func(ctx context.Context, client *http.Client, turn jobs.Turn) (jobs.Message, jobs.Usage, error) {
		// A service made directly, unlike a Client, reads no variable or file.
		service := anthropic.NewMessageService(
			option.WithBaseURL(base), withQuery, option.WithHTTPClient(client), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
		)
		stream := service.NewStreaming(ctx, anthropicRequest(turn, cmp.Or(turn.MaxOutput, limit)))
		defer stream.Close()

		reply := anthropicReply{progress: turn.Progress}
		for stream.Next() {
			if err := reply.add(stream.Current()); err != nil {
				return jobs.Message{}, reply.used(), err
			}
		}
		if !reply.stopped {
			var sent *anthropic.Error
			if errors.As(stream.Err(), &sent) {
				return jobs.Message{}, reply.used(), &model.ServiceError{Body: sent.RawJSON()}
			}
			return jobs.Message{}, reply.used(), cmp.Or(stream.Err(), errors.New("the stream ended early"))
		}
		message, err := reply.message()
		return message, reply.used(), err
	}
}

// anthropicRequest marks three places for the cache: the end of the system
// prompt, which parallel jobs share, the end of the previous request, which is
// read, and the end of this one, which is written. Writing costs extra, so a
// request that no other will build on marks none.
func anthropicRequest(turn jobs.Turn, limit int) anthropic.MessageNewParams {
	var cache anthropic.CacheControlEphemeralParam
	if turn.Job != "" {
		cache = anthropic.NewCacheControlEphemeralParam()
	}
	req := anthropic.MessageNewParams{Model: turn.Model, MaxTokens: int64(limit)}
	if turn.System != "" {
		req.System = []anthropic.TextBlockParam{{Text: turn.System, CacheControl: cache}}
	}
	if turn.Effort != "" {
		req.OutputConfig.Effort = anthropic.OutputConfigEffort(turn.Effort)
		req.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
	}
	for _, t := range turn.Tools {
		tool := anthropic.ToolParam{Name: t.Name, Description: anthropic.String(t.Description)}
		param.SetJSON(t.Parameters, &tool.InputSchema)
		req.Tools = append(req.Tools, anthropic.ToolUnionParam{OfTool: &tool})
	}
	var pending []anthropic.ContentBlockParamUnion // results and text, which share a user message
	var ends []*anthropic.CacheControlEphemeralParam
	for i, m := range turn.Messages {
		if m.Role == jobs.RoleAssistant {
			req.Messages = append(req.Messages, anthropic.NewAssistantMessage(anthropicBlocks(m)...))
			continue
		}
		pending = append(pending, anthropicBlocks(m)...)
		if i+1 == len(turn.Messages) || turn.Messages[i+1].Role == jobs.RoleAssistant {
			req.Messages = append(req.Messages, anthropic.NewUserMessage(pending...))
			ends = append(ends, pending[len(pending)-1].GetCacheControl())
			pending = nil
		}
	}
	for _, end := range ends[max(len(ends)-2, 0):] {
		*end = cache
	}
	return req
}

func anthropicBlocks(m jobs.Message) []anthropic.ContentBlockParamUnion {
	if m.Role == jobs.RoleTool {
		result := anthropic.NewToolResultBlock(m.CallID, m.Text, m.Failed)
		if strings.TrimSpace(m.Text) == "" {
			result.OfToolResult.Content = nil // a blank text block is refused
		}
		return []anthropic.ContentBlockParamUnion{result}
	}
	var kept []block
	if json.Unmarshal(m.Opaque, &kept) != nil {
		kept = []block{{Type: blockText, Text: m.Text}}
		for range m.Calls {
			kept = append(kept, block{Type: blockCall})
		}
	}
	var blocks []anthropic.ContentBlockParamUnion
	calls := m.Calls
	for _, b := range kept {
		switch {
		case b.Type == blockText && strings.TrimSpace(b.Text) != "":
			blocks = append(blocks, anthropic.NewTextBlock(b.Text))
		case b.Type == blockThinking:
			blocks = append(blocks, anthropic.NewThinkingBlock(b.Signature, b.Thinking))
		case b.Type == blockRedacted:
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(b.Data))
		case b.Type == blockCall && len(calls) > 0:
			blocks = append(blocks, anthropic.NewToolUseBlock(calls[0].ID, json.RawMessage(calls[0].Arguments), calls[0].Name))
			calls = calls[1:]
		}
	}
	return blocks
}
