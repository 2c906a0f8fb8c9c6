package model

import (
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Local servers are given placeholders such as "x" or "ollama" for keys. To
// replace those would garble messages, and worse, the code that a model writes.
const (
	shortestInErrors  = 4
	shortestInReplies = 12
)

// redact takes the key out of an error or a notice.
func (s service) redact(text string) string {
	if len(s.key) < shortestInErrors {
		return text
	}
	return hide(text, s.key)
}

// secret is the key if it is to be taken out of replies, or else empty.
func (s service) secret() string {
	if len(s.key) < shortestInReplies {
		return ""
	}
	return s.key
}

func hide(text, key string) string {
	if key == "" {
		return text
	}
	return strings.ReplaceAll(text, key, "[key]")
}

// draft passes streamed text on without the key. It holds back an ending that
// may turn out to be the start of the key.
type draft struct {
	key, held string
	send      func(jobs.Event)
}

func (d *draft) write(e jobs.Event) {
	text := hide(d.held+e.Text, d.key)
	cut := max(len(text)-len(d.key), 0)
	for !strings.HasPrefix(d.key, text[cut:]) {
		cut++
	}
	d.held = text[cut:]
	d.emit(text[:cut])
}

func (d *draft) flush() { d.emit(d.held) }

func (d *draft) emit(text string) {
	if text != "" {
		d.send(jobs.Event{Kind: jobs.EventDraft, Text: text})
	}
}
