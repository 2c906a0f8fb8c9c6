// Package mask takes secrets out of text, streams and events: a job's own, the tokens
// of MCP servers, and the keys of model services.
package mask

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Masker replaces each secret by a label, and keeps the secret's line
// breaks, so that line numbers hold. A nil Masker changes nothing. It is safe for concurrent use.
type Masker struct{ patterns []pattern }

// pattern is one form that a secret may take in text.
type pattern struct {
	text        []byte
	name, label string
}

// New returns the Masker of NAME=value pairs, which labels each value "[secret NAME]".
// It is nil if there are none.
func New(secrets []string) *Masker {
	if len(secrets) == 0 {
		return nil
	}
	m := &Masker{}
	for _, pair := range secrets {
		name, value, _ := strings.Cut(pair, "=")
		for _, form := range forms(strings.TrimSpace(value)) {
			m.add(pattern{text: []byte(form), name: name, label: "[secret " + name + "]"})
		}
	}
	return m
}

// Exact returns a Masker that gives all the values one label, and finds each only as it is written. It is never nil.
func Exact(label string, values []string) *Masker {
	m := &Masker{}
	for _, value := range values {
		m.add(pattern{text: []byte(value), name: label, label: label})
	}
	return m
}

// forms are a value as it is, as JSON and URLs have it, and each of its lines
// alone, since a diff or a log puts its own text before each.
func forms(value string) []string {
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)         // a string always encodes
	escaped, _ := json.Marshal(value) // likewise
	all := []string{value, plain.String()[1 : plain.Len()-2], string(escaped[1 : len(escaped)-1]), url.QueryEscape(value)}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= jobs.ShortestSecret {
			all = append(all, line)
		}
	}
	return all
}

func (m *Masker) add(p pattern) {
	known := slices.ContainsFunc(m.patterns, func(other pattern) bool { return bytes.Equal(other.text, p.text) })
	if !known && len(p.text) > 0 {
		m.patterns = append(m.patterns, p)
	}
}

// Text returns text without the secrets.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return string(m.Bytes([]byte(text)))
}

// Bytes returns text without the secrets, and leaves text as it is.
func (m *Masker) Bytes(text []byte) []byte {
	if m == nil {
		return text
	}
	masked, _ := m.replace(text, 0, len(text))
	return masked
}

// Find names a secret that text holds. It is empty if there is none.
func (m *Masker) Find(text []byte) string {
	if m == nil {
		return ""
	}
	for _, p := range m.patterns {
		if bytes.Contains(text, p.text) {
			return p.name
		}
	}
	return ""
}

// replace masks the secrets that begin before end, and returns the text from done to
// end, or to where the last of them reaches. What lies before done has been given out
// already. Secrets that overlap become one label, so that no part of either is left.
func (m *Masker) replace(text []byte, done, end int) (masked []byte, reached int) {
	next := make([]int, len(m.patterns))
	for i, p := range m.patterns {
		next[i] = indexFrom(text, 0, p.text)
	}
	for {
		first := -1
		for i, at := range next {
			if at < end && (first < 0 || at < next[first]) {
				first = i
			}
		}
		if first < 0 {
			reached = max(done, end)
			return append(masked, text[done:reached]...), reached
		}
		p, at := m.patterns[first], next[first]
		if at >= done {
			masked = append(masked, text[done:at]...)
			masked = append(masked, p.label...)
			done = at
		}
		for ; done < at+len(p.text); done++ {
			if text[done] == '\n' {
				masked = append(masked, '\n')
			}
		}
		next[first] = indexFrom(text, at+1, p.text)
	}
}

// indexFrom is the length of text if word does not occur at or after from.
func indexFrom(text []byte, from int, word []byte) int {
	i := bytes.Index(text[from:], word)
	if i < 0 {
		return len(text)
	}
	return from + i
}

// undecided is where the longest ending of text begins that more text could make a secret.
func (m *Masker) undecided(text []byte) int {
	start := len(text)
	for _, p := range m.patterns {
		for at := max(len(text)-len(p.text)+1, 0); at < start; at++ {
			if text[at] == p.text[0] && bytes.HasPrefix(p.text, text[at:]) {
				start = at
			}
		}
	}
	return start
}
