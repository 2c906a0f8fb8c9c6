package ui

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// Editor is text being typed, with readline's keys.
//
// It stands in for Bubbles' because that brings Lip Gloss, which probes the
// terminal, and inside tmux runs `tmux info`, whenever the program starts.
type Editor struct {
	// The cursor lies between before and after.
	before, after string
	killed        string
}

// Text is all that was typed.
func (e *Editor) Text() string { return e.before + e.after }

// Before is the text up to the cursor.
func (e *Editor) Before() string { return e.before }

// SetBefore replaces the text up to the cursor.
func (e *Editor) SetBefore(text string) { e.before = text }

// Set replaces the text, and puts the cursor at its end.
func (e *Editor) Set(text string) { e.before, e.after = text, "" }

// Input edits by a key or a paste, and reports whether msg is for that.
func (e *Editor) Input(msg tea.Msg) bool {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		e.before += present.Clean(msg.Content)
		return true
	case tea.KeyPressMsg:
		if e.key(msg.String()) {
			return true
		}
		e.before += present.Clean(msg.Text)
		return msg.Text != ""
	}
	return false
}

func (e *Editor) key(key string) bool {
	at, text := len(e.before), e.Text()
	start := strings.LastIndexByte(e.before, '\n') + 1
	end := at + strings.IndexByte(e.after+"\n", '\n')
	switch key {
	case "left", "ctrl+b":
		e.moveTo(e.previous())
	case "right", "ctrl+f":
		e.moveTo(e.next())
	case "alt+b", "alt+left", "ctrl+left":
		e.moveTo(e.wordStart())
	case "alt+f", "alt+right", "ctrl+right":
		e.moveTo(e.wordEnd())
	case "home", "ctrl+a":
		e.moveTo(start)
	case "end", "ctrl+e":
		e.moveTo(end)
	case "backspace", "ctrl+h", "shift+backspace":
		e.before = text[:e.previous()]
	case "delete", "ctrl+d":
		e.after = text[e.next():]
	case "ctrl+w", "alt+backspace":
		e.kill(e.wordStart(), at)
	case "alt+d":
		e.kill(at, e.wordEnd())
	case "ctrl+u":
		e.kill(start, at)
	case "ctrl+k":
		e.kill(at, end)
	case "ctrl+y":
		e.before += e.killed
	case "up":
		if start > 0 {
			e.moveTo(start - 1)
		}
		return start > 0
	case "down":
		if end < len(text) {
			e.moveTo(end + 1)
		}
		return end < len(text)
	default:
		return false
	}
	return true
}

func (e *Editor) moveTo(at int) {
	text := e.Text()
	e.before, e.after = text[:at], text[at:]
}

func (e *Editor) kill(from, to int) {
	text := e.Text()
	e.before, e.killed, e.after = text[:from], text[from:to], text[to:]
}

// firstCharacter is the character that text begins with, as a reader counts them, and its width.
func firstCharacter(text string) (character string, width int) {
	switch {
	case text == "" || text[0] == '\n':
		return text[:min(len(text), 1)], 0
	case text[0] == '\t':
		return "\t", 1
	}
	return ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
}

func (e *Editor) next() int {
	character, _ := firstCharacter(e.after)
	return len(e.before) + len(character)
}

func (e *Editor) previous() int {
	at := max(strings.LastIndexAny(e.before, " \n"), 0)
	for {
		character, _ := firstCharacter(e.before[at:])
		if at+len(character) == len(e.before) {
			return at
		}
		at += len(character)
	}
}

func isInk(r rune) bool { return !unicode.IsSpace(r) }

func (e *Editor) wordStart() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.before, unicode.IsSpace), isInk))
}

func (e *Editor) wordEnd() int {
	return len(e.Text()) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.after, unicode.IsSpace), isInk))
}

// Lines gives at most height rows around the cursor, and its place in them.
func (e *Editor) Lines(width, height int) (rows []string, x, y int) {
	text, start, used := e.Text(), 0, 0
	for at := 0; len(rows) < y+height || at <= len(e.before); {
		character, size := firstCharacter(text[at:])
		// The cursor needs a column also at the end of a line.
		if used > 0 && used+max(size, 1) > width {
			rows = append(rows, text[start:at])
			start, used = at, 0
		}
		if at <= len(e.before) {
			x, y = used, len(rows)
		}
		if character == "" || character == "\n" {
			rows = append(rows, text[start:at])
			start, used = at+1, 0
			if character == "" {
				break
			}
		}
		at += len(character)
		used += size
	}
	top := max(y-height+1, 0)
	rows = rows[top:min(top+height, len(rows))]
	for i, row := range rows {
		rows[i] = strings.ReplaceAll(row, "\t", " ")
	}
	return rows, x, y - top
}
