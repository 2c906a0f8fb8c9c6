package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// spelled is the text of an expression, with a 1 for each part that only a run can tell. That is valid as an id and as a number.
func spelled(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil {
			return text
		}
	case *ast.BinaryExpr:
		return spelled(e.X) + spelled(e.Y)
	}
	return "1"
}

var (
	// A command stands in backticks, or on an indented line, or is a whole text.
	namedCommand = regexp.MustCompile("(?m)`packetflow ([^`;]+)[`;]|^ +packetflow (.+)|\\Apacketflow ((?:workflows|jobs|computers|--).*)")
	blank        = regexp.MustCompile(`%(\[\d\])?[.\d]*[sdqv]|\b(TOKENS|USD|N)\b`)
	commandWord  = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
)

// suggestedIn gives the commands that one node of the source names, without the program's name.
func suggestedIn(node ast.Node) (commands []string, descend bool) {
	switch n := node.(type) {
	case *ast.BasicLit, *ast.BinaryExpr:
		if sum, ok := n.(*ast.BinaryExpr); ok && sum.Op != token.ADD {
			return nil, true
		}
		for _, match := range namedCommand.FindAllStringSubmatch(spelled(n.(ast.Expr)), -1) {
			if command := match[1] + match[2] + match[3]; command != "1" {
				commands = append(commands, command)
			}
		}
		return commands, commands == nil
	case *ast.CallExpr:
		var words []string
		for _, arg := range n.Args {
			words = append(words, spelled(arg))
		}
		name, _ := n.Fun.(*ast.Ident)
		if method, ok := n.Fun.(*ast.SelectorExpr); ok {
			name = method.Sel
		}
		switch {
		case name == nil || len(words) == 0 || n.Ellipsis.IsValid():
		case name.Name == "typed" && words[0] != "1" && words[0] != "resume" && words[0] != "bring":
			return []string{strings.Join(words, " ")}, true
		case name.Name == "offer" && len(words) > 1 && strings.HasPrefix(words[1], "workflows "):
			return []string{words[1] + " 1 " + strings.Join(words[2:], " ")}, true
		}
	}
	return nil, true
}

// beginnings are completed by the code that has them, whose own tests run the whole command.
var beginnings = map[string]bool{"workflows run": true}

func TestEveryCommandThatTheSourceNamesParses(t *testing.T) {
	files, found := token.NewFileSet(), 0
	check := func(node ast.Node) bool {
		commands, descend := suggestedIn(node)
		for _, command := range commands {
			found++
			words := commandWord.FindAllString(blank.ReplaceAllString(command, "1"), -1)
			if end := slices.IndexFunc(words, func(word string) bool { return word == ">" || word == "|" }); end >= 0 {
				words = words[:end]
			}
			for i, word := range words {
				words[i] = strings.Trim(word, `'"`)
			}
			if err := (App{}).Parses(words); err != nil && !beginnings[command] {
				t.Errorf("%s: packetflow %s: %v", files.Position(node.Pos()), command, err)
			}
		}
		return descend
	}
	for _, folder := range []string{"cmd", "controller", "jobs", "placement", "remoteagent", "spec", "transport"} {
		err := filepath.WalkDir(filepath.Join("../../../..", folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, check)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if found < 100 {
		t.Errorf("only %d commands were found, so the search is broken", found)
	}
}

func TestParsesRefusesWhatACommandWould(t *testing.T) {
	for _, line := range []string{
		"workflows resume", "workflows resume 1 --budgte 1", "workflows resume 1 --budget lots", "jobs are slow",
	} {
		if (App{}).Parses(strings.Fields(line)) == nil {
			t.Errorf("%q parses", line)
		}
	}
}

func TestAdviceHasASlashInASession(t *testing.T) {
	for message, want := range map[string]string{
		"go on with `packetflow workflows resume wf_1`":      "go on with `/workflows resume wf_1`",
		"To go on:\n  packetflow workflows resume wf_1":      "To go on:\n  /workflows resume wf_1",
		"`packetflow --resume cv_1` goes on":                 "`/resume cv_1` goes on",
		"run `packetflow controller stop` and try again":     "run `/controller stop` and try again",
		"`packetflow controller stop; mv a b` needs a shell": "`packetflow controller stop; mv a b` needs a shell",
		"open another with `packetflow --computer box`":      "open another with `packetflow --computer box`",
	} {
		if got := (present.Style{InSession: true}).Advice(message); got != want || (present.Style{}).Advice(message) != message {
			t.Errorf("%q became %q", message, got)
		}
	}
}
