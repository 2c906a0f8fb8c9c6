// Package jsscan splits JavaScript into just enough tokens to match brackets:
// it knows where comments, strings, templates and regular expressions end.
package jsscan

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNesting bounds the recursion through templates inside templates.
const maxNesting = 200

// A Token is a word, a whole literal or one punctuation mark.
// Its Text is empty at the end of the source.
type Token struct {
	Text  string
	Start int
}

// End is the offset just past the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// A Scanner reads tokens in order.
type Scanner struct {
	src     string
	pos     int
	last    string
	nesting int
}

// New returns a scanner at the start of src, past any #! line.
func New(src string) *Scanner {
	s := &Scanner{src: src}
	if strings.HasPrefix(strings.TrimPrefix(src, "\ufeff"), "#!") {
		s.skipLine()
	}
	return s
}

// Next returns the next token. With an error, the token's Start is where the
// unfinished construct begins.
func (s *Scanner) Next() (Token, error) {
	if err := s.skipBlank(); err != nil || s.pos == len(s.src) {
		return Token{Start: s.pos}, err
	}
	start := s.pos
	r, size := utf8.DecodeRuneInString(s.src[start:])
	s.pos += size
	var err error
	switch {
	case r == '"' || r == '\'':
		err = s.quoted(byte(r))
	case r == '`':
		err = s.template()
	case r == '/' && regexpMayFollow(s.last):
		s.regexp()
	case (r == '+' || r == '-') && strings.HasPrefix(s.src[s.pos:], string(r)):
		s.pos++
	case isWord(r):
		s.skipWhile(isWord)
	}
	s.last = s.src[start:s.pos]
	return Token{Text: s.last, Start: start}, err
}

// Close reads up to the brace that matches one just read, and returns it.
func (s *Scanner) Close() (Token, error) {
	start := s.pos - 1
	for depth := 1; ; {
		token, err := s.Next()
		if err != nil {
			return token, err
		}
		switch token.Text {
		case "":
			return Token{Start: start}, errors.New("this { is never closed")
		case "{":
			depth++
		case "}":
			depth--
			if depth == 0 {
				return token, nil
			}
		}
	}
}

func (s *Scanner) skipBlank() error {
	for {
		s.skipWhile(func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
		switch rest := s.src[s.pos:]; {
		case strings.HasPrefix(rest, "//"):
			s.skipLine()
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				return errors.New("this comment is never closed")
			}
			s.pos += end + len("/**/")
		default:
			return nil
		}
	}
}

func (s *Scanner) skipLine() {
	s.skipWhile(func(r rune) bool { return r != '\n' && r != '\r' && r != '\u2028' && r != '\u2029' })
}

func (s *Scanner) skipWhile(keep func(rune) bool) {
	s.pos = len(s.src) - len(strings.TrimLeftFunc(s.src[s.pos:], keep))
}

// take consumes one byte, or an escape, which it reports as a backslash.
func (s *Scanner) take() byte {
	c := s.src[s.pos]
	s.pos++
	if c == '\\' {
		if strings.HasPrefix(s.src[s.pos:], "\r\n") {
			s.pos++
		}
		s.pos = min(s.pos+1, len(s.src))
	}
	return c
}

func (s *Scanner) quoted(quote byte) error {
	for s.pos < len(s.src) && s.src[s.pos] != '\n' {
		if s.take() == quote {
			return nil
		}
	}
	return errors.New("this string is not closed on its line")
}

func (s *Scanner) template() error {
	if s.nesting == maxNesting {
		return errors.New("template literals are nested too deeply")
	}
	s.nesting++
	defer func() { s.nesting-- }()
	for s.pos < len(s.src) {
		switch c := s.take(); {
		case c == '`':
			return nil
		case c == '$' && strings.HasPrefix(s.src[s.pos:], "{"):
			s.pos++
			s.last = "{"
			if _, err := s.Close(); err != nil {
				return err
			}
		}
	}
	return errors.New("this template literal is never closed")
}

// regexp stops at the end of the line at the latest. A literal that is left
// open there is for the JavaScript engine to report.
func (s *Scanner) regexp() {
	for inClass := false; s.pos < len(s.src) && s.src[s.pos] != '\n'; {
		switch c := s.take(); {
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return
		}
	}
}

// regexpMayFollow reports whether a slash after the token opens a regular
// expression, as it does wherever no operand has just ended.
func regexpMayFollow(token string) bool {
	switch token {
	case "", "return", "typeof", "instanceof", "in", "of", "void", "delete", "new", "throw", "case", "do", "else", "await", "yield":
		return true
	}
	return len(token) == 1 && strings.Contains("({[,;:=!&|?+-*/%<>~^}", token)
}

func isWord(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}
