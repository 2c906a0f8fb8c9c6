package model

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/packetflow/packetflow/jobs"
)

type chatRequest struct {
	openai.ChatCompletionRequest
	Messages     []chatMessage `json:"messages"`
	CacheKey     string        `json:"prompt_cache_key,omitempty"`
	CacheControl *chatPart     `json:"cache_control,omitempty"`
}

type chatMessage struct {
	Role    jobs.Role   `json:"role"`
	Content chatContent `json:"content"`
	Calls   []chatCall  `json:"tool_calls,omitempty"`
	CallID  string      `json:"tool_call_id,omitempty"`
	chatReasoning
}

// chatReasoning has the fields in which services send reasoning. It goes back
// in the field that it came in.
type chatReasoning struct {
	// DeepSeek and llama.cpp. DeepSeek wants it back even when it is empty.
	Content *string `json:"reasoning_content,omitempty"`
	// Ollama, vLLM and Groq.
	Plain string `json:"reasoning,omitempty"`
	// OpenRouter.
	Details []reasoningDetail `json:"reasoning_details,omitempty"`
	// Gemini's thought signature, here and on a call.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

type chatCall struct {
	Index    *int                `json:"index,omitempty"`
	ID       string              `json:"id"`
	Type     openai.ToolType     `json:"type"`
	Function openai.FunctionCall `json:"function"`
	Extra    json.RawMessage     `json:"extra_content,omitempty"`
}

// chatContent is a string, except that Mistral's reasoning models use a list
// of parts, with their thinking among them.
type chatContent struct{ text, thinking string }

type chatPart struct {
	Type     string     `json:"type"`
	Text     string     `json:"text,omitempty"`
	Thinking []chatPart `json:"thinking,omitempty"`
}

func (c chatContent) MarshalJSON() ([]byte, error) {
	if c.thinking == "" {
		return json.Marshal(c.text)
	}
	parts := []chatPart{{Type: "thinking", Thinking: []chatPart{{Type: "text", Text: c.thinking}}}}
	if c.text != "" {
		parts = append(parts, chatPart{Type: "text", Text: c.text})
	}
	return json.Marshal(parts)
}

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []chatPart
	err := json.Unmarshal(data, &parts)
	var text, thinking strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		for _, thought := range part.Thinking {
			thinking.WriteString(thought.Text)
		}
	}
	c.text, c.thinking = text.String(), thinking.String()
	return err
}

// chatOpaque is what a chat message keeps in Opaque.
type chatOpaque struct {
	chatReasoning
	Thinking string `json:"thinking,omitempty"`
	// Thought is what came in tags at the start of the text, where it goes back.
	Thought    string                  `json:"thought,omitempty"`
	CallExtras map[int]json.RawMessage `json:"call_extras,omitempty"`
}

func (o *openAI) chat(ctx context.Context, client *http.Client, turn jobs.Turn, omit []string) (jobs.Message, jobs.Usage, error) {
	reply := chatReply{progress: turn.Progress}
	if err := o.stream(ctx, client, "/chat/completions", o.chatRequest(turn, omit), reply.add); err != nil {
		return jobs.Message{}, reply.usage, err
	}
	message, err := reply.message()
	return message, reply.usage, err
}

func (o *openAI) chatRequest(turn jobs.Turn, omit []string) chatRequest {
	var req chatRequest
	req.Model, req.Stream, req.ReasoningEffort = turn.Model, true, turn.Effort
	if !slices.Contains(omit, fieldUsage) {
		req.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if !slices.Contains(omit, fieldCacheKey) {
		req.CacheKey = cacheKey(turn.Job)
	}
	// Through OpenRouter, Claude caches only when it is asked to.
	if strings.Contains(turn.Model, "anthropic/") && !slices.Contains(omit, fieldCache) {
		req.CacheControl = &chatPart{Type: "ephemeral"}
	}
	limit := cmp.Or(turn.MaxOutput, o.endpoint.MaxOutput)
	if slices.Contains(omit, fieldMaxTokens) {
		req.MaxCompletionTokens = limit
	} else {
		req.MaxTokens = limit //nolint:staticcheck // only OpenAI has deprecated it, and its copies know no other
	}
	for _, tool := range turn.Tools {
		req.Tools = append(req.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters,
		}})
	}
	if turn.System != "" {
		req.Messages = []chatMessage{{Role: openai.ChatMessageRoleSystem, Content: chatContent{text: turn.System}}}
	}
	for _, m := range turn.Messages {
		var kept chatOpaque
		_ = json.Unmarshal(m.Opaque, &kept) // most messages have none
		content := chatContent{text: kept.Thought + m.Text, thinking: kept.Thinking}
		message := chatMessage{Role: m.Role, Content: content, CallID: m.CallID, chatReasoning: kept.chatReasoning}
		for i, call := range m.Calls {
			message.Calls = append(message.Calls, chatCall{
				ID: call.ID, Type: openai.ToolTypeFunction, Extra: kept.CallExtras[i],
				Function: openai.FunctionCall{Name: call.Name, Arguments: call.Arguments},
			})
		}
		req.Messages = append(req.Messages, message)
	}
	return req
}

// cacheKey keeps the end of a job's id, within OpenAI's limit.
func cacheKey(job string) string { return job[max(len(job)-64, 0):] }
