package ui

import (
	"slices"
	"testing"

	tea "charm.land/bubbletea/v2"
)

func TestEditorKeys(t *testing.T) {
	for _, c := range []struct {
		text string
		keys []string
		want string
	}{
		{"one two", []string{"ctrl+w"}, "one |"},
		{"one two", []string{"ctrl+w", "home", "ctrl+y"}, "two|one "},
		{"one two", []string{"alt+b", "alt+b", "alt+f", "ctrl+k"}, "one|"},
		{"one\ntwo", []string{"left", "ctrl+u"}, "one\n|o"},
		{"one\ntwo", []string{"up", "delete"}, "one|two"},
		{"one\ntwo", []string{"up", "home", "down"}, "one\n|two"},
		{"a 👩‍🔬e\u0301", []string{"backspace", "left"}, "a |👩‍🔬"},
		{"", []string{"backspace", "delete", "left", "right", "ctrl+w", "alt+d"}, "|"},
		{"red\x1b[31m\r\nline\a", nil, "red\nline|"},
	} {
		var e Editor
		e.Input(tea.PasteMsg{Content: c.text})
		for _, key := range c.keys {
			e.key(key)
		}
		if got := e.before + "|" + e.after; got != c.want {
			t.Errorf("%q after %v is %q, want %q", c.text, c.keys, got, c.want)
		}
	}
}

func TestEditorKeepsTheCursorInSight(t *testing.T) {
	for _, c := range []struct {
		before, after string
		rows          []string
		x, y          int
	}{
		{"", "", []string{""}, 0, 0},
		{"abcd", "", []string{"abcd", ""}, 0, 1},
		{"a日本", "語", []string{"a日", "本語"}, 2, 1},
		{"1\n2\n3", "\n4", []string{"2", "3"}, 1, 1},
		{"", "1\n2\n3", []string{"1", "2"}, 0, 0},
	} {
		e := Editor{before: c.before, after: c.after}
		if rows, x, y := e.Lines(4, 2); !slices.Equal(rows, c.rows) || x != c.x || y != c.y {
			t.Errorf("%q|%q is %q at %d,%d", c.before, c.after, rows, x, y)
		}
	}
}
