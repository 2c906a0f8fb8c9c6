package shell

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
)

// Bounds on what is kept of a check's failures.
const (
	maxFailed   = 200
	maxLine     = 400
	linesBefore = 3
	linesAfter  = 12
	// maxNamed is the excerpt's room for lines that name a failed test, and
	// maxSuspect that for other errors, which so cannot crowd them out.
	maxNamed   = 6 << 10
	maxSuspect = 3 << 10
)

var (
	// namesFailure is how go test, unittest, pytest, cargo, TAP, jest, node, rspec,
	// googletest, CTest, Maven, Gradle and dotnet begin or end the line of a failed test.
	// A bare ERROR is left to suspect, since a program's log may have thousands.
	namesFailure = lazy.Regexp(`^(--- FAIL: |FAIL(ED)?:?\s+\S|ERROR: \w+ \([\w.]+\)|ERROR \S+\.py\b|` +
		`not ok\b|[✕✖✗×●] |` +
		`panic: |rspec \./|` +
		`\[ +FAILED +\] |Failed \S+ \[)|(\S FAIL(ED)?|(\.\.\.|::\S+) ERROR)( +\[ *\d+%\])?$|` +
		`<<< (FAILURE|ERROR)!$|\*\*\*(Failed|Exception|Timeout)`)
	// countsFailures looks like one of those, and names no test.
	countsFailures = lazy.Regexp(`^FAILED \(|^\[ +FAILED +\] \d|^✖ failing tests|^● Console|# TODO\b|^\d+ FAIL(ED)?$`)
	suspect        = lazy.Regexp(`(?i)\b(fail(s|ed|ure)?|\w*error|\w*exception|fatal|panicked|traceback|segmentation fault)\b|` +
		`^\S+:\d+:\d+: `)
	passes = lazy.Regexp(`^(ok\b|PASS|--- (PASS|SKIP)|=== |[✓✔] |\[ +(OK|RUN) +\])|\b(ok|PASSED)( +\[ *\d+%\])?$`)
	// varying is what two runs of one failed test need not share.
	varying = lazy.Regexp(`^(not ok) \d+|\s*[(\[]\d[\d.]* ?m?s[)\]]|\s+\[ *\d+%\]|\s\d[\d.]* ?(?:m?s|sec)\b`)
	colour  = lazy.Regexp("\x1b\\[[0-9;?]*[A-Za-z]")
	// clues spare most lines the patterns, which are slow. A line of interest has one, or a place such as a.go:3:7:.
	clues = []string{
		"fail", "error", "exception", "fatal", "panic", "traceback", "fault", "not ok", "rspec", "***", "✕", "✖", "✗", "×", "●",
	}
)

// failures picks from a check's output, line by line, what tells of a failure.
type failures struct {
	failed []string
	more   bool

	excerpt strings.Builder
	// named and suspected count the excerpt's bytes of each kind.
	named, suspected int
	// room is the count that the next lines go to, and following how many of them belong to the last failure.
	room      *int
	following int
	// recent are the last lines that are not in the excerpt.
	recent []string
	// seen counts the lines so far, and shown is the number of the excerpt's last.
	seen, shown int
}

// lines cuts one stream into lines for add, and drops the ends of long ones.
type lines struct{ partial []byte }

func (l *lines) write(p []byte, add func(string)) {
	for len(p) > 0 {
		line, rest, whole := bytes.Cut(p, []byte("\n"))
		l.partial = append(l.partial, line[:min(len(line), maxLine-len(l.partial))]...)
		if whole {
			l.flush(add)
		}
		p = rest
	}
}

func (l *lines) flush(add func(string)) {
	add(string(l.partial))
	l.partial = l.partial[:0]
}

func (f *failures) add(line string) {
	f.seen++
	line = strings.TrimRight(plain(line), " \t\r")
	trimmed, lower := strings.TrimSpace(line), strings.ToLower(line)
	hasClue := slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(lower, clue) }) || strings.Count(line, ":") >= 3
	passed := (hasClue || f.following > 0) && passes().MatchString(trimmed)
	switch {
	case hasClue && namesFailure().MatchString(trimmed) && !countsFailures().MatchString(trimmed):
		f.name(trimmed)
		f.begin(&f.named, maxNamed, line)
	case f.following > 0 && !passed:
		f.following--
		f.show(f.seen, line)
	case hasClue && !passed && f.suspected < maxSuspect && suspect().MatchString(trimmed):
		f.begin(&f.suspected, maxSuspect, line)
	default:
		f.following = 0
		f.recent = append(f.recent[max(len(f.recent)+1-linesBefore, 0):], line)
	}
}

// name lists a failed test.
func (f *failures) name(line string) {
	if strings.HasPrefix(line, "FAILED ") || strings.HasPrefix(line, "ERROR ") {
		line, _, _ = strings.Cut(line, " - ") // pytest goes on with the message
	}
	line = strings.Join(strings.Fields(varying().ReplaceAllString(line, "$1")), " ")
	switch {
	case slices.Contains(f.failed, line):
	case len(f.failed) < maxFailed:
		f.failed = append(f.failed, line)
	default:
		f.more = true
	}
}

// begin adds a line to the excerpt with those around it, if its kind has room left.
func (f *failures) begin(room *int, limit int, line string) {
	recent := f.recent
	f.recent, f.following = nil, 0
	if *room >= limit {
		return
	}
	f.room, f.following = room, linesAfter
	for i, earlier := range recent {
		if !passes().MatchString(strings.TrimSpace(earlier)) {
			f.show(f.seen-len(recent)+i, earlier)
		}
	}
	f.show(f.seen, line)
}

func (f *failures) show(number int, line string) {
	before := f.excerpt.Len()
	if number != f.shown+1 || before == 0 {
		fmt.Fprintf(&f.excerpt, "[line %d]\n", number)
	}
	f.excerpt.WriteString(line + "\n")
	f.shown = number
	*f.room += f.excerpt.Len() - before
}

// plain is output as UTF-8, without a terminal's colours.
func plain(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colour().ReplaceAllString(text, "")
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
