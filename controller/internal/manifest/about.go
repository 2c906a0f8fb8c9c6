package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The bounds of About, in characters. Every list of runs reads it, so it stays short.
const (
	maxAboutValue = 80
	maxAbout      = 200
)

// About tells a run from others of its workflow, on one short line: what a
// follow-up asks, or else the inputs or args that the user gave. An ellipsis
// marks whatever is left out.
func (m *Manifest) About() string {
	if m.FollowUp != nil {
		return quoted(m.FollowUp.Text, maxAbout-2)
	}
	values := map[string]string{}
	for name, value := range m.Inputs {
		values[name] = quoted(value, maxAboutValue)
	}
	var args map[string]json.RawMessage
	if len(m.Args) > 0 && json.Unmarshal(m.Args, &args) != nil {
		return argument(m.Args, maxAbout-2)
	}
	for name, value := range args {
		values[name] = argument(value, maxAboutValue)
	}
	// A narrow window cuts off the end, so the task comes first. Under another name it is usually the longest.
	weight := func(name string) int {
		if name == "task" {
			return math.MaxInt
		}
		return len(values[name])
	}
	pairs := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), strings.Compare(a, b))
	})
	for i, name := range pairs {
		pairs[i] = name + "=" + values[name]
	}
	return Shortened(strings.Join(pairs, " "), maxAbout)
}

// argument shows a string as an input is shown, and any other value as JSON.
func argument(value json.RawMessage, most int) string {
	var text string
	if bytes.HasPrefix(bytes.TrimSpace(value), []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return quoted(text, most)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return "…"
	}
	return Shortened(compact.String(), most)
}

// quoted puts quotes around a text that is not one plain word.
func quoted(text string, most int) string {
	text = Shortened(text, most)
	inQuotes := strconv.Quote(text)
	if text == "" || strings.Contains(text, " ") || inQuotes[1:len(inQuotes)-1] != text {
		return inQuotes
	}
	return text
}

// Shortened cuts a text to at most so many characters, of which an ellipsis is then the last.
func Shortened(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	start := []rune(text[:min(len(text), most*utf8.UTFMax)])
	return string(start[:most-1]) + "…"
}
