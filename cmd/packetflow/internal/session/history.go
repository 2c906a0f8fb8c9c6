package session

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxHistory = 500
	// maxRemembered keeps long pastes out of the file.
	maxRemembered = 4 << 10
)

// history is what was entered before, in any session. The file is a comfort,
// so a session goes on without it.
type history struct {
	path    string
	entries []string
	// back counts the steps into the past, and draft is what was typed before the first.
	back  int
	draft string
}

func loadHistory(path string) *history {
	h := &history{path: path}
	data, _ := os.ReadFile(path)
	lines := slices.Collect(bytes.Lines(data))
	if len(lines) > 2*maxHistory {
		lines = lines[len(lines)-maxHistory:]
		_ = os.WriteFile(path, bytes.Join(lines, nil), 0o600)
	}
	for _, line := range lines {
		var entry string
		if json.Unmarshal(line, &entry) == nil {
			h.entries = append(h.entries, entry)
		}
	}
	return h
}

func (h *history) add(entry string) {
	h.back = 0
	if len(h.entries) > 0 && h.entries[len(h.entries)-1] == entry {
		return
	}
	h.entries = append(h.entries, entry)
	if len(entry) > maxRemembered {
		return
	}
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	if file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_ = json.NewEncoder(file).Encode(entry)
		_ = file.Close()
	}
}

// step goes back by one, or with -1 forward, among the entries that begin as
// the draft does. It gives the text to show in place of shown.
func (h *history) step(by int, shown string) string {
	if h.back == 0 {
		h.draft = shown
	}
	for back := h.back + by; back <= len(h.entries); back += by {
		if back <= 0 {
			h.back = 0
			return h.draft
		}
		if entry := h.entries[len(h.entries)-back]; entry != shown && strings.HasPrefix(entry, h.draft) {
			h.back = back
			return entry
		}
	}
	return shown
}
