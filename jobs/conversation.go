package jobs

import (
	"context"
	"encoding/json"
	"slices"
)

// The built-in tools.
const (
	ToolReadFile     = "read_file"
	ToolListDir      = "list_dir"
	ToolGlob         = "glob"
	ToolSearch       = "search"
	ToolShell        = "shell"
	ToolWriteFile    = "write_file"
	ToolEditFile     = "edit_file"
	ToolSubmitResult = "submit_result"
)

// Role says who wrote a message.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation. A RoleTool message holds the result
// of one call; those of parallel calls stand in the order that they finished.
type Message struct {
	Role  Role       `json:"role"`
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls,omitempty"`
	// CallID and Failed belong to RoleTool.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Remark is the ID of the Remark that a RoleUser message came as, if it did.
	Remark string `json:"remark,omitempty"`
	// Opaque is what the provider needs back unchanged, such as signed
	// reasoning. Only the client that made it reads it.
	Opaque json.RawMessage `json:"opaque,omitempty"`
	// Cut marks a reply that ended at the length limit. Its last call, if it
	// has any, is unfinished and must not be run.
	Cut bool `json:"cut,omitempty"`
	// Aside marks a RoleUser message that packetflow wrote, such as a warning.
	// Any other is the user's, which a compaction keeps word for word.
	Aside bool `json:"aside,omitempty"`
	// Digest is set on the aside that stands for summarised messages.
	Digest *Digest `json:"digest,omitempty"`
}

// OutputDropped stands in for the text of a tool's result that had to make room.
const OutputDropped = "[This output was dropped to make room. Call the tool again if you need it.]"

// Digest is what is left of the messages that a compaction took out.
type Digest struct {
	Summary string `json:"summary"`
	// Files are those that the model wrote or edited with its tools.
	Files []string `json:"files,omitempty"`
}

// Compaction makes a conversation shorter. It depends on nothing before it.
type Compaction struct {
	// Messages are the whole conversation from here on: the user's own, one
	// with a Digest, and the latest of the rest.
	Messages []Message `json:"messages"`
}

// Summary is the text that stands for what was taken out.
func (c *Compaction) Summary() string {
	for _, m := range c.Messages {
		if m.Digest != nil {
			return m.Digest.Summary
		}
	}
	return ""
}

// ToolCall is a model's request to run a tool. Arguments is the model's own
// text, and need not be valid JSON.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Tool describes a tool to a model. Parameters is a JSON Schema.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Setup is the part of a conversation that never changes.
type Setup struct {
	System string `json:"system"`
	Tools  []Tool `json:"tools,omitempty"`
}

// Conversation is what a model is asked to continue.
type Conversation struct {
	Setup
	Messages []Message
}

// Apply folds one event into the conversation. A job's events, applied in
// order to its Spec.History, rebuild what its model sees.
func (c *Conversation) Apply(e Event) {
	switch {
	case e.Setup != nil:
		c.Setup = *e.Setup
	case e.Message != nil:
		c.Messages = append(c.Messages, *e.Message)
	case e.Compaction != nil:
		c.Messages = slices.Clone(e.Compaction.Messages)
	}
}

// Usage counts model requests and tokens. Input includes both cache counts,
// and Output includes Reasoning.
type Usage struct {
	Requests   int64 `json:"requests,omitempty"`
	Input      int64 `json:"input,omitempty"`
	Output     int64 `json:"output,omitempty"`
	Reasoning  int64 `json:"reasoning,omitempty"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	// Bill belongs to one request, so Add leaves it out.
	Bill Bill `json:"bill,omitzero"`
}

// Total is what counts against a token budget.
func (u Usage) Total() int64 { return u.Input + u.Output }

// Add adds more to u. Negative counts are ignored.
func (u *Usage) Add(more Usage) {
	u.Requests += max(more.Requests, 0)
	u.Input += max(more.Input, 0)
	u.Output += max(more.Output, 0)
	u.Reasoning += max(more.Reasoning, 0)
	u.CacheRead += max(more.CacheRead, 0)
	u.CacheWrite += max(more.CacheWrite, 0)
}

// Turn is one request to a model.
type Turn struct {
	Conversation
	// Job keys the provider's prompt cache. It is empty if no later request builds on this one.
	Job    string
	Model  string
	Effort string
	// MaxOutput, if set, replaces the endpoint's limit on the reply's tokens.
	MaxOutput int
	// Progress, if set, receives EventDraft as text arrives and EventNotice
	// before a retry.
	Progress func(Event)
	// Meter, if set, admits and is charged each request.
	Meter Meter
}

// Replier makes a model's next message. The usage is valid with an error too.
// A reply that was cut off is an error.
type Replier interface {
	Reply(ctx context.Context, turn Turn) (Message, Usage, error)
}
