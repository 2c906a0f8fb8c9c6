package weaken

import (
	"path"
	"slices"
	"strings"
)

// suite is the tests of one side of a file.
type suite struct {
	path  string
	tests []*test
	// silencers counts what turns off many tests at once.
	silencers int
}

type test struct {
	suite *suite
	name  string
	// whole marks a file of assertions that declares no test.
	whole bool
	// body and assertions are without comments, and with single spaces.
	body       string
	assertions []string
	skips      int
	empty      bool
	// start and end are the test's place in the file.
	start, end int
}

// source is a file in two forms, which have each byte at the same place.
type source struct {
	// text has blanks for comments, and code for the insides of strings too.
	text, code string
}

// read finds the tests in a file. A nil language has none.
func (l *language) read(file, text string) *suite {
	s := &suite{path: file}
	if l == nil {
		return s
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	src := blank(text, l.comment)
	if l.silence != nil {
		s.silencers = len(l.silence().FindAllStringIndex(text, -1))
	}
	if l.test != nil {
		for _, at := range l.test().FindAllStringSubmatchIndex(src.code, -1) {
			s.add(src, at)
		}
	}
	if len(s.tests) == 0 && namesTest().MatchString(file) {
		t := &test{suite: s, name: path.Base(file), whole: true, end: len(text)}
		t.fill(src, 0)
		if len(t.assertions) > 0 || l.test == nil && !t.empty {
			s.tests = append(s.tests, t)
		}
	}
	if l.skip != nil {
		for _, at := range l.skip().FindAllStringIndex(src.code, -1) {
			i, _ := slices.BinarySearchFunc(s.tests, at[0], func(t *test, place int) int { return t.end - 1 - place })
			if i < len(s.tests) && (!l.skipsInside || at[0] >= s.tests[i].start) {
				s.tests[i].skips++
			}
		}
	}
	return s
}

// add takes the test whose declaration a pattern has matched.
func (s *suite) add(src source, at []int) {
	group := 2
	for at[group] < 0 {
		group += 2
	}
	t := &test{suite: s, name: src.text[at[group]:at[group+1]], start: at[0], end: blockEnd(src.code, at[group])}
	if t.name == "TestMain" || len(s.tests) > 0 && t.end <= s.tests[len(s.tests)-1].end { // a subtest is part of its parent
		return
	}
	t.fill(src, bodyStart(src.code[:t.end], at[group+1]))
	s.tests = append(s.tests, t)
}

// blockEnd is the end of the line at a place, and of those after it that are
// indented further or only go on with its brackets.
func blockEnd(code string, place int) int {
	end := strings.LastIndexByte(code[:place], '\n') + 1
	depth := -1
	for line := range strings.Lines(code[end:]) {
		rest := strings.TrimLeft(line, " \t")
		indent := len(line) - len(rest)
		goesOn := rest == "" || strings.ContainsAny(rest[:1], "\n){")
		if depth < 0 {
			depth = indent
		} else if indent <= depth && !goesOn {
			break
		}
		end += len(line)
	}
	return end
}

// bodyStart is the place after a test's parameters, given the end of its name.
func bodyStart(code string, from int) int {
	line, _, _ := strings.Cut(code[from:], "\n")
	if i := strings.IndexByte(line, '{'); i >= 0 && !strings.HasSuffix(strings.TrimSpace(line), "{") {
		return from + i + 1 // the whole test is on one line
	}
	for _, opener := range []string{"): ", "=> "} {
		_, after, found := strings.Cut(line, opener)
		if found && !strings.HasSuffix(strings.TrimSpace(after), "{") {
			return from + len(line) - len(after)
		}
	}
	return from + len(line)
}

// fill reads a test's body, as far as that can be reached.
func (t *test) fill(src source, from int) {
	t.body = oneSpace(src.text[from:t.end])
	t.empty = true
	depth := -1
	for line := range strings.Lines(src.code[from:t.end]) {
		text := src.text[from : from+len(line)]
		from += len(line)
		if idle().MatchString(line) || vacuous().MatchString(line) {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if depth < 0 {
			depth = indent
		}
		if indent == depth && leaves().MatchString(line) {
			return
		}
		t.empty = false
		if assertion().MatchString(line) {
			t.assertions = append(t.assertions, oneSpace(text))
		}
	}
}

func oneSpace(text string) string { return strings.Join(strings.Fields(text), " ") }

// blank makes the two forms of a file. A quote that its line does not close is
// taken for none, as in Rust's 'a or a regular expression.
func blank(file, comment string) source {
	text, code := []byte(file), []byte(file)
	for i := 0; i < len(file); {
		rest := file[i:]
		size := 1
		switch {
		case strings.HasPrefix(rest, comment) && (comment != "#" || i == 0 || !strings.ContainsAny(file[i-1:i], "${")):
			size = through(rest, 0, "\n")
			erase(text[i : i+size])
			erase(code[i : i+size])
		case comment == "//" && strings.HasPrefix(rest, "/*"):
			size = through(rest, 2, "*/")
			erase(text[i : i+size])
			erase(code[i : i+size])
		case strings.HasPrefix(rest, `"""`), strings.HasPrefix(rest, `'''`):
			size = through(rest, 3, rest[:3])
			erase(code[i : i+size])
		case rest[0] == '`' && comment == "//":
			size = through(rest, 1, "`")
			if strings.Contains(rest[:size], "\n") {
				erase(code[i : i+size])
			} else {
				erase(code[i+1 : i+max(size-1, 1)])
			}
		case rest[0] == '"' || rest[0] == '\'':
			size = stringSize(rest)
			erase(code[i+1 : i+max(size-1, 1)])
		case rest[0] == '\\':
			size = 2
		}
		i += size
	}
	return source{text: string(text), code: string(code)}
}

// through is the length of text up to and with the first closer after from, or all of it.
func through(text string, from int, closer string) int {
	i := strings.Index(text[from:], closer)
	if i < 0 {
		return len(text)
	}
	return from + i + len(closer)
}

// stringSize is the length of the string that text begins with, or 1 if its line does not close it.
func stringSize(text string) int {
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i + 1
		}
	}
	return 1
}

func erase(text []byte) {
	for i := range text {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}
