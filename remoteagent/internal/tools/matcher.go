package tools

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// matcher finds matching lines. Package regexp is slow to reject text, so it
// sees only text that holds a word which every match must hold.
type matcher struct {
	re    *regexp.Regexp
	words []word // a match holds one of them; nil if unknown
	fold  bool   // some word ignores case
}

type word struct {
	text []byte
	fold bool
}

func newMatcher(pattern string, literal, ignoreCase bool) (matcher, error) {
	if literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return matcher{}, fmt.Errorf("%w; set literal to search for plain text", err)
	}
	m := matcher{words: required(tree)}
	m.fold = slices.ContainsFunc(m.words, func(w word) bool { return w.fold })
	if m.fold {
		for i, w := range m.words {
			m.words[i].text = folded(w.text)
		}
	}
	m.re, err = regexp.Compile(pattern)
	return m, err
}

// required returns words of which every match of re holds one.
func required(re *syntax.Regexp) (words []word) {
	switch re.Op {
	case syntax.OpLiteral:
		if !slices.Contains(re.Rune, utf8.RuneError) { // that one matches any invalid byte
			return []word{{[]byte(string(re.Rune)), re.Flags&syntax.FoldCase != 0}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := required(sub); shortest(other) > shortest(words) {
				words = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			other := required(sub)
			if other == nil {
				return nil
			}
			words = append(words, other...)
		}
	}
	return words
}

func shortest(words []word) int {
	if words == nil {
		return 0
	}
	return len(slices.MinFunc(words, func(a, b word) int { return len(a.text) - len(b.text) }).text)
}

// folded gives every case of a letter the same form.
func folded(text []byte) []byte {
	out := make([]byte, len(text))
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return bytes.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
		}
		out[i] = c
		if 'A' <= c && c <= 'Z' {
			out[i] += 'a' - 'A'
		}
	}
	return out
}

func (m matcher) mayMatch(text []byte) bool {
	if m.fold {
		text = folded(text)
	}
	return m.words == nil || slices.ContainsFunc(m.words, func(w word) bool { return bytes.Contains(text, w.text) })
}

// lines yields the number and an excerpt of each line that matches.
func (m matcher) lines(text []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if !m.mayMatch(text) {
			return
		}
		n := 0
		for line := range bytes.Lines(text) {
			n++
			line = bytes.TrimRight(line, "\r\n")
			if !m.mayMatch(line) {
				continue
			}
			if match := m.re.FindIndex(line); match != nil && !yield(n, excerpt(line, match[0])) {
				return
			}
		}
	}
}

// excerpt is the line, or of a long one the part around at.
func excerpt(line []byte, at int) string {
	if len(line) <= maxExcerpt {
		return string(line)
	}
	start := max(at-maxExcerpt/3, 0)
	return "[part of a long line] " + string(bytes.ToValidUTF8(line[start:min(start+maxExcerpt, len(line))], nil))
}
