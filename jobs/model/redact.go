package model

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Local servers are given placeholders such as "x" or "ollama" for keys. To
// replace those would garble messages, and worse, the code that a model writes.
const (
	shortestInErrors  = 4
	shortestInReplies = 12
)

// redact takes the keys out of an error or a notice.
func (s service) redact(text string) string { return hide(text, s.keysOfLength(shortestInErrors)) }

// secrets are the keys that are to be taken out of replies.
func (s service) secrets() []string { return s.keysOfLength(shortestInReplies) }

// keysOfLength has the longest first, so that one which holds another goes whole.
// Of a header such as "Bearer TOKEN", a service may repeat the token alone.
func (s service) keysOfLength(least int) []string {
	keys := []string{s.key}
	for _, header := range s.headerKeys {
		keys = append(keys, header.value, header.value[strings.LastIndex(header.value, " ")+1:])
	}
	slices.SortFunc(keys, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < least })
}

func hide(text string, keys []string) string {
	for _, key := range keys {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	return text
}

// draft passes streamed text on without the keys. It holds back an ending that
// may turn out to be the start of one.
type draft struct {
	keys []string
	held string
	send func(jobs.Event)
}

func (d *draft) write(e jobs.Event) {
	text := hide(d.held+e.Text, d.keys)
	cut := len(text)
	for _, key := range d.keys {
		start := max(len(text)-len(key), 0)
		for !strings.HasPrefix(key, text[start:]) {
			start++
		}
		cut = min(cut, start)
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
