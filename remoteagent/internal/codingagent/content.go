package codingagent

import (
	"encoding/json"
	"strings"
)

// content is a string or a list of blocks, as all three protocols have it.
type content []block

// block is one part of a message. Its Type says which fields are set.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Content   content         `json:"content,omitempty"`
}

func textContent(text string) content { return content{{Type: "text", Text: text}} }

func (c *content) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*c = content{{Type: "text"}}
		decode(data, &(*c)[0].Text)
	case '{':
		*c = content{{}}
		decode(data, &(*c)[0])
	default:
		*c = nil // or a new block would keep the fields of the one in its place
		decode(data, (*[]block)(c))
	}
	return nil
}

// String is the text of all the blocks, nested ones included.
func (c content) String() string {
	var parts []string
	for _, b := range c {
		if text := b.Text + b.Content.String(); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}
