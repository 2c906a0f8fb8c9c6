package model

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// object is a JSON literal. Events are spelled out, not built from an SDK's
// types, so that a client is never tested against its own assumptions.
type object map[string]any

// stream writes the server-sent events of one reply.
type stream struct {
	w        http.ResponseWriter
	ctx      context.Context
	id       string
	sequence int
}

func (s *stream) write(frame string) {
	s.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprint(s.w, frame, "\n\n")
	_ = http.NewResponseController(s.w).Flush()
}

func (s *stream) data(value object) { s.write("data: " + encode(value)) }

func (s *stream) event(name string, value object) {
	value["type"] = name
	s.write("event: " + name + "\ndata: " + encode(value))
}

// interrupt carries out Stall and Drop.
func (s *stream) interrupt(reply Reply) {
	if reply.Stall {
		<-s.ctx.Done()
	}
	if reply.Stall || reply.Drop {
		panic(http.ErrAbortHandler)
	}
}

func encode(value object) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// pieces splits text in two, so that a client has to join deltas.
func pieces(text string) []string {
	runes := []rune(text)
	switch half := len(runes) / 2; {
	case text == "":
		return nil
	case half == 0:
		return []string{text}
	default:
		return []string{string(runes[:half]), string(runes[half:])}
	}
}

func sign(thinking string) string {
	if thinking == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(thinking)))
}

// block is a part of a message's content, in any of the protocols.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  content         `json:"thinking"`
	Signature string          `json:"signature"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	IsError   bool            `json:"is_error"`
	Content   content         `json:"content"`
}

// content is a string or a list of blocks.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) text() string {
	var parts []string
	for _, b := range c {
		if b.Text != "" {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n")
}

func (r *Request) addSystem(text string) {
	if r.System != "" {
		r.System += "\n"
	}
	r.System += text
}
