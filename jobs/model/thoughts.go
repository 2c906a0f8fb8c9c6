package model

import (
	"strings"
	"unicode"
)

// thoughtTags are the tags between which open models think aloud. A server that has
// no parser for the model's reasoning leaves them at the start of the reply's text.
var thoughtTags = []struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"<|channel>thought", "<channel|>"},
	{"[THINK]", "[/THINK]"},
}

// splitThought cuts a reply's text into the thought that it starts with, tags included, and the
// answer. A thought that never ends leaves no answer. Tags further on are part of the answer.
func splitThought(text string) (thought, answer string) {
	for _, tag := range thoughtTags {
		if !strings.HasPrefix(trimStart(text), tag.open) {
			continue
		}
		_, answer, _ = strings.Cut(text, tag.close)
		answer = trimStart(answer)
		return text[:len(text)-len(answer)], answer
	}
	// Some chat templates write the opening tag themselves, so that only the closing one comes.
	before, after, found := strings.Cut(text, "</think>")
	if !found || !endsThought(before) {
		return "", text
	}
	answer = trimStart(after)
	return text[:len(text)-len(answer)], answer
}

// endsThought reports whether a closing tag after this text is the model's own, and no
// quotation: it has no opening tag, is outside code and quotes, and follows a whole line or sentence.
func endsThought(before string) bool {
	if before == "" {
		return true
	}
	line := before[strings.LastIndexByte(before, '\n')+1:]
	quoted := strings.Count(before, "```")%2 == 1 || strings.Count(line, "`")%2 == 1 || strings.Count(line, `"`)%2 == 1
	return !quoted && !strings.Contains(before, "<think>") && strings.ContainsAny(before[len(before)-1:], "\n.!?")
}

func trimStart(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// thoughtFilter keeps a thought in tags out of the text that is shown as it streams.
type thoughtFilter struct {
	// held is the start of the text while it may become an opening tag, and then the end of the thought so far.
	held string
	// closing is the tag that ends the thought, once it has begun.
	closing string
	// past says that the thought is over, and open that the answer has begun.
	past, open bool
}

// maxHeld bounds the white space in which an opening tag is waited for.
const maxHeld = 256

// pass takes the next piece of text, and returns what may be shown.
func (f *thoughtFilter) pass(piece string) string {
	if f.open {
		return piece
	}
	text := f.held + piece
	f.held = ""
	if f.closing == "" && f.mayOpen(text) && len(text) <= maxHeld {
		f.held = text
		return ""
	}
	if f.closing != "" && !f.past {
		var after string
		_, after, f.past = strings.Cut(text, f.closing)
		if !f.past {
			f.held = text[max(len(text)-len(f.closing), 0):]
		}
		text = after
	}
	if f.past {
		text = trimStart(text)
	}
	f.open = text != ""
	return text
}

// mayOpen reports whether the text is too short to tell if it starts with a tag. If it does start with one, closing is set.
func (f *thoughtFilter) mayOpen(text string) bool {
	text = trimStart(text)
	for _, tag := range thoughtTags {
		if strings.HasPrefix(text, tag.open) {
			f.closing = tag.close
			return false
		}
		if strings.HasPrefix(tag.open, text) {
			return true
		}
	}
	return false
}
