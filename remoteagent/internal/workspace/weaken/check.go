package weaken

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
)

// maxScripts bounds the files that are read to trace a check.
const maxScripts = 16

// Check is what the commands that judge a change run of the project's own.
type Check struct {
	// scripts are paths from the top of the repository.
	scripts set
	// tasks are the targets of make and the scripts of package.json, by name.
	tasks set
}

var (
	// testsName is the name of a script or task that runs tests, or has a like job.
	testsName   = lazy.Regexp(`(?i)(^|[^a-z])((pre|post|run)?tests?|checks?|verify|lint|ci|specs?|smoke|validate|grade|e2e)([^a-z]|$)`)
	interpreter = lazy.Regexp(`^((ba|da|k|z)?sh|python[\d.]*|node|ruby|perl|php|bats|source|\.)$`)
	// leadIn is a word that stands before a command's name.
	leadIn = lazy.Regexp(`^(\w+=.*|-.*|[\d.]+[smh]?|env|exec|time|timeout|nice|command|if|then|else|do|!|\{|uv|poetry|run)$`)
	// shellWord is an operator, a comment, or a word with its quotes.
	shellWord = lazy.Regexp(`&&|\|\||\$\(|[;|&()\n]|#.*|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\[\s\S]|[^\s;|&()'"$\\]|\$[^(\s]?)+`)

	// narrows is a setting of a test runner that leaves tests out or forgives them.
	narrows = lazy.Regexp(`--(ignore(-glob)?|deselect|exclude-pattern)[= "']|addopts.*[ "']-[km] |collect_ignore|` +
		`pytest_(collection_modifyitems|ignore_collect|runtest_makereport)|pytest\.(mark\.)?(skip|xfail)\(|` +
		`testPathIgnorePatterns|passWithNoTests|skipTests|testFailureIgnore|ignoreFailures|^\s*(auto)?tests? *= *false`)
	// selects is a setting that says which tests there are.
	selects      = lazy.Regexp(`\b(testpaths|python_(files|functions|classes)|testMatch|testRegex)\b`)
	settingsName = lazy.Regexp(`^(pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|conftest\.py|package\.json|(jest|vitest)\.config\.\w+|` +
		`\.mocharc\.\w+|\.rspec|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?)$`)
)

var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

func isSettings(file string) bool {
	return settingsName().MatchString(path.Base(file)) || slices.Contains(makefiles, path.Base(file))
}

// Trace follows commands that start in dir through make, npm and shell scripts.
// read gives a file as it was before the change, or nothing.
func Trace(commands []string, dir string, read func(file string) string) Check {
	t := tracer{Check: Check{scripts: set{}, tasks: set{}}, read: read}
	for _, command := range commands {
		t.follow(command, dir, true)
	}
	return t.Check
}

type tracer struct {
	Check
	read func(string) string
}

// follow reads a command line or a script. What a check runs may also be the
// program under test. So a file counts only if its name says that it checks, or
// if the verdict is its own exit: direct is set, and nothing reads its output.
func (t tracer) follow(script, dir string, direct bool) {
	var words []string
	captured := false
	for _, token := range append(shellWord().FindAllString(script, -1), "\n") {
		switch {
		case token[0] == '#':
		case token == "$(" || strings.ContainsAny(token[:1], ";|&()\n"):
			dir = t.command(words, dir, direct && !captured && token != "|")
			words = nil
			captured = token == "$("
		default:
			words = append(words, unquote(token))
		}
	}
}

// unquote removes a word's quotes, and leaves what they hold.
func unquote(word string) string {
	var plain []byte
	var open byte
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case open == 0 && (c == '\'' || c == '"'):
			open = c
		case c == open:
			open = 0
		case c == '\\' && open != '\'' && i+1 < len(word):
			i++
			plain = append(plain, word[i])
		default:
			plain = append(plain, c)
		}
	}
	return strings.TrimSpace(string(plain))
}

// command reads one simple command, and returns the folder that the next one starts in.
func (t tracer) command(words []string, dir string, direct bool) string {
	for len(words) > 0 && (words[0] == "" || leadIn().MatchString(words[0])) {
		words = words[1:]
	}
	if len(words) == 0 {
		return dir
	}
	program := path.Base(words[0])
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	switch {
	case program == "cd" && len(operands) == 1:
		return path.Join(dir, operands[0])
	case program == "eval":
		t.follow(strings.Join(words[1:], " "), dir, direct)
	case program == "make":
		t.followTasks(operands, dir, makefiles, rules)
	case slices.Contains([]string{"npm", "yarn", "pnpm", "bun"}, program):
		t.followTasks(operands, dir, []string{"package.json"}, packageScripts)
	case !interpreter().MatchString(program):
		if strings.Contains(words[0], "/") {
			t.followFile(words[0], dir, direct)
		}
	case len(operands) == 0 || slices.Contains(words, "-m"):
	case strings.HasSuffix(program, "sh") && slices.ContainsFunc(words, isCommandFlag):
		t.follow(operands[0], dir, direct)
	default:
		t.followFile(operands[0], dir, direct && program != "." && program != "source")
	}
	return dir
}

// isCommandFlag matches a shell's -c, alone or after other letters.
func isCommandFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.HasSuffix(word, "c")
}

func (t tracer) followFile(name, dir string, direct bool) {
	file := path.Join(dir, name)
	if path.IsAbs(name) || t.scripts[file] || len(t.scripts) >= maxScripts || !direct && !testsName().MatchString(file) {
		return
	}
	t.scripts[file] = true
	if slices.Contains([]string{"", ".sh", ".bash"}, path.Ext(file)) {
		t.follow(t.read(file), dir, false)
	}
}

func (t tracer) followTasks(names []string, dir string, files []string, parse func(string) map[string][]string) {
	names = slices.DeleteFunc(names, func(name string) bool { return t.tasks[name] })
	if len(names) == 0 {
		return
	}
	maps.Copy(t.tasks, setOf(names))
	for _, file := range files {
		tasks := parse(t.read(path.Join(dir, file)))
		for _, name := range names {
			for _, line := range tasks[name] {
				t.follow(strings.TrimLeft(line, "@-"), dir, false)
			}
		}
	}
}

// rules gives the prerequisites and the commands of each target of a makefile.
func rules(makefile string) map[string][]string {
	found := map[string][]string{}
	var targets []string
	for line := range strings.Lines(strings.ReplaceAll(makefile, "\\\n", " ")) {
		var parts []string
		names, needs, isRule := strings.Cut(line, ":")
		switch trimmed := oneSpace(line); {
		case trimmed == "" || trimmed[0] == '#':
		case line[0] == '\t':
			parts = []string{trimmed}
		case isRule && !strings.Contains(line, "="):
			needs, _, _ = strings.Cut(needs, "#")
			targets, parts = strings.Fields(names), strings.Fields(needs)
		default:
			targets = nil
		}
		for _, target := range targets {
			found[target] = append(found[target], parts...)
		}
	}
	return found
}

// packageScripts gives the commands that each script of a package.json must pass.
func packageScripts(text string) map[string][]string {
	var file struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &file) // a broken file has none
	found := map[string][]string{}
	for name, script := range file.Scripts {
		if !strings.Contains(script, "no test specified") {
			found[name] = strings.Split(oneSpace(script), " && ")
		}
	}
	return found
}

// editedIn says how a file changes the check itself. A file of tests that the
// check runs by name may gain and change tests like any other.
func (c Check) editedIn(file File, before *suite) string {
	name := path.Base(file.Path)
	runs := c.scripts[file.Path] && !file.Added
	declaresTests := len(before.tests) > 0 && !before.tests[0].whole
	isShell := slices.Contains([]string{"", ".sh", ".bash"}, path.Ext(name))
	switch {
	case runs && file.Gone && !declaresTests:
		return "deletes the check itself"
	case runs && !file.Gone && startsTests(file.Before) && !startsTests(file.After):
		return "keeps its tests from running"
	case runs && file.Before != file.After && (isShell || len(before.tests) == 0):
		return "edits the check itself"
	case slices.Contains(makefiles, name):
		return c.editedTask("target", rules(file.Before), rules(file.After))
	case !isSettings(file.Path):
		return ""
	case narrowed(file):
		return "changes which tests count"
	case name == "package.json":
		return c.editedTask("script", packageScripts(file.Before), packageScripts(file.After))
	}
	return ""
}

// startsTests reports whether a Python file runs its own tests when it is run.
func startsTests(text string) bool { return strings.Contains(blank(text, "#").code, "unittest.main(") }

// editedTask names a task that runs tests and has lost or changed a command.
func (c Check) editedTask(kind string, before, after map[string][]string) string {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		runsTests := c.tasks[name] || slices.Contains([]string{"test", "tests", "check"}, strings.FieldsFunc(name+"-x", isDivider)[0])
		if runsTests && !strings.ContainsAny(name, "./") && !setOf(after[name]).holdsAll(before[name]) {
			return "edits the " + kind + " " + few([]string{name})
		}
	}
	return ""
}

func isDivider(r rune) bool { return r == '-' || r == '_' || r == ':' }

// narrowed reports whether a runner's settings have a new line that leaves tests out.
func narrowed(file File) bool {
	old := set{}
	for line := range strings.Lines(file.Before) {
		old[strings.TrimRight(oneSpace(line), ",")] = true
	}
	selected := selects().MatchString(file.Before)
	for line := range strings.Lines(file.After) {
		line = strings.TrimRight(oneSpace(line), ",")
		if !old[line] && !strings.HasPrefix(line, "#") && (narrows().MatchString(line) || selected && selects().MatchString(line)) {
			return true
		}
	}
	return false
}
