package model

import (
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/mask"
)

// Local servers are given placeholders such as "x" or "ollama" for keys. To
// replace those would garble messages, and worse, the code that a model writes.
const (
	shortestInErrors  = 4
	shortestInReplies = 12
)

// redact takes the keys out of an error or a notice.
func (s service) redact(text string) string { return s.keyMasker(shortestInErrors).Text(text) }

// replyMasker takes the keys out of what a model writes.
func (s service) replyMasker() *mask.Masker { return s.keyMasker(shortestInReplies) }

// keyMasker masks the keys that have at least so many bytes.
func (s service) keyMasker(least int) *mask.Masker {
	keys := []string{s.key}
	for _, header := range s.headerKeys {
		// Of a header such as "Bearer TOKEN", a service may repeat the token alone.
		lastWord := header.value[strings.LastIndex(header.value, " ")+1:]
		keys = append(keys, header.value, lastWord)
	}
	return mask.Exact("[key]", slices.DeleteFunc(keys, func(key string) bool { return len(key) < least }))
}

// draft passes a reply's text on as it streams, without the keys.
type draft struct {
	masked *mask.Stream
	send   func(text string)
}

func (d draft) write(e jobs.Event) { d.emit(d.masked.Add([]byte(e.Text))) }

// flush passes on an ending that was held back, since it could have been the start of a key.
func (d draft) flush() { d.emit(d.masked.End()) }

func (d draft) emit(text []byte) {
	if len(text) > 0 {
		d.send(string(text))
	}
}
