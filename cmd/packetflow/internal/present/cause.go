package present

import (
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
)

// maxSearched bounds the output in which a cause is looked for. No stored failure is longer.
const maxSearched = 32 << 10

var (
	// ending is how a failure says that a command has failed, just before it quotes the output.
	ending = lazy.Regexp(`the (?:command exited with status|check exited with) ([1-9]\d*)(?:: |$)|the command was ended by (\w+): `)
	// afterword begins a paragraph that follows the output: one of packetflow's notes, or the next check.
	afterword = lazy.Regexp(`\n\n(The worker's last words|The last words of|Its last words|It is not tried again|The check ran in|` +
		`The same command passed|Git ignores|The command seems to|To go on with|To judge the same|If those failures|A resume sees|` +
		`.*the check exited with \d)`)
	// noise tells no cause: a check's own command, a stack's frames, a warning, or a tool's report that something else has failed.
	noise = lazy.Regexp(`^(\W*$|\[(line \d|\.\.\. )|(What failed|From its output|The start of its output):$|at \S|File "|Traceback |` +
		`\.\.\. \d+ more|Node\.js v|exit status \d|FAIL(\s|$)|` +
		`npm (ERR!|error|warn) *((code|errno|syscall|path|file|dest|workspace|location|command) |A complete|Lifecycle|$)|` +
		`\S*make(\[\d+\])?: (Leaving|Entering|\*\*\* .*(Error \d+|Waiting for))|note: |help: |error Command failed|` +
		`\$ |collect2: |\(Use .node |` +
		`error: (could not compile|aborting due to|test failed)|\S*ChildFailedError|(\S+ )?(\w*Warning|warning|WARNING)\b)`)
	// scriptLine is how a shell names a line of the file that holds a job's command.
	scriptLine = lazy.Regexp(`^/.*?/command: ?(?:line )?(\d+): `)
)

// sign is one way in which programs tell why they have failed.
type sign struct {
	line func() *regexp.Regexp
	// last prefers the last such line to the first. Compilers and test runners
	// begin with the fault that the others follow from, and a chain of exceptions ends with it.
	last bool
	// sequel, if set, must match the next line, which is told with this one.
	sequel func() *regexp.Regexp
	// sequelOnly leaves the first of those two lines out.
	sequelOnly bool
}

// signs are ordered by how sure each is.
var signs = []sign{
	// The sandbox.
	{line: lazy.Regexp(`^packetflow: `), last: true},
	// A crash of Go, Node or Rust.
	{line: lazy.Regexp(`^(panic|fatal error|FATAL ERROR): `)},
	{line: lazy.Regexp(`^thread '.*panicked at .*:$`), sequel: lazy.Regexp(`.`)},
	{line: lazy.Regexp(`^thread '.*panicked at `)},
	// pytest's summary, unless that is cut, and else its explanation.
	{line: lazy.Regexp(`^(FAILED|ERROR) \S+\.py\S* - .*([^.]|[^.]\.)$`)},
	{line: lazy.Regexp(`^E {3}`)},
	// A Go test's complaint follows its name, or with -v comes before it.
	{line: lazy.Regexp(`^--- FAIL: `), sequel: lazy.Regexp(`^\S+\.go:\d+: `)},
	{line: lazy.Regexp(`^\S+\.go:\d+: `), sequel: lazy.Regexp(`^--- FAIL: `)},
	{line: lazy.Regexp(`^--- FAIL: `)},
	// Java's and Rust's chains of errors.
	{line: lazy.Regexp(`^Caused by: \S`), last: true},
	{line: lazy.Regexp(`^Caused by:$`), sequel: lazy.Regexp(`.`)},
	// Compilers, and make itself.
	{line: lazy.Regexp(`^(error(\[\w+\])?: |\S+:\d+(:\d+)?: (fatal )?error|\S+\.go:\d+:\d+: |\S+( -|:) error TS\d|\S+:\d+: \*\*\* )`)},
	// The linker.
	{line: lazy.Regexp(`: (undefined reference to |cannot find -l)`)},
	// Python's assert has no words but its own.
	{line: lazy.Regexp(`^assert `), sequel: lazy.Regexp(`^AssertionError$`), last: true},
	// An exception of Python, Node or Java.
	{line: lazy.Regexp(`^(\[\w+\]: |Uncaught |Exception in thread ".*" )?` +
		`([\w.$]*(Error|Exception|Interrupt)( \[\w+\])?(: |$)|[a-z_]\w*(\.\w+)*\.[A-Z]\w+: )`), last: true},
	// A Python exception whose name does not show that it is one.
	{line: lazy.Regexp(`^raise `), sequel: lazy.Regexp(`^[A-Z]\w*(: |$)`), sequelOnly: true, last: true},
	// Other test runners, npm and Maven.
	{line: lazy.Regexp(`^(not ok |[✕✖●] |FAIL(ED)?: |npm (ERR!|error) |\[ERROR\] .*[^: ]$)`)},
	// The shell, the C library and git.
	{line: lazy.Regexp(`(?i)(: | command )not found|no such file|permission denied|no space left|out of memory|segmentation fault|` +
		`syntax error|assertion .* failed|\bkilled$|^fatal: `), last: true},
	// Any program's complaint, and failing that its last line.
	{line: lazy.Regexp(`(?i)^(\S+: )?error: `), last: true},
	{line: lazy.Regexp(`.`), last: true},
}

// Cause puts a failure that quotes a command's output on one line, as in "exit 1:
// RuntimeError: CUDA out of memory". It is empty for any other text.
func Cause(failure string) string {
	failure = strings.TrimSpace(failure[:min(len(failure), maxSearched)])
	first, _, _ := strings.Cut(failure, "\n")
	if !strings.Contains(first, " exited with ") && !strings.Contains(first, " was ended by ") {
		return ""
	}
	at := ending().FindStringSubmatchIndex(first)
	if at == nil {
		return ""
	}
	output := failure[at[1]:]
	if end := afterword().FindStringIndex(output); end != nil {
		output = output[:end[0]]
	}
	line := tellingLine(Clean(output))
	if line == "" {
		return ""
	}
	how := "exit $1: "
	if at[2] < 0 {
		how = "ended by $2: "
	}
	return Fit(Line(first[:at[0]]+string(ending().ExpandString(nil, how, first, at))+line), 300)
}

// tellingLine is the line of a failed command's output that best tells why.
func tellingLine(output string) string {
	var lines []string
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if !noise().MatchString(line) {
			lines = append(lines, line)
		}
	}
	for _, sign := range signs {
		if line := sign.find(lines); line != "" {
			line = strings.TrimPrefix(strings.TrimPrefix(line, "packetflow: "), "E   ")
			return scriptLine().ReplaceAllString(line, "line $1: ")
		}
	}
	return ""
}

func (s sign) find(lines []string) string {
	each := slices.All(lines)
	if s.last {
		each = slices.Backward(lines)
	}
	for i, line := range each {
		switch {
		case !s.line().MatchString(line):
		case s.sequel == nil:
			return line
		case i+1 < len(lines) && s.sequel().MatchString(lines[i+1]):
			return when(!s.sequelOnly, line+" ") + lines[i+1]
		}
	}
	return ""
}
