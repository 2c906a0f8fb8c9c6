package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/controller/api"
)

func silentApp(session Session) App {
	return App{Out: console.Stream{Writer: io.Discard}, Err: console.Stream{Writer: io.Discard}, Session: session}
}

// callsIn gives the arguments of each call of packetflow, or of a slash command, in a shell's text.
func callsIn(t *testing.T, text string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || call.Args[0].Lit() == "source" {
			return true
		}
		words, err := expand.Fields(nil, call.Args...)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if words[0] == "claude" { // it is given the command that it is to start
			words = words[slices.Index(words, "--")+1:]
		}
		switch {
		case words[0] == "packetflow":
			calls = append(calls, words[1:])
		case strings.HasPrefix(words[0], "/"):
			calls = append(calls, words)
		}
		return true
	})
	return calls
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, app := range []App{silentApp(nil), silentApp(struct{ Session }{})} {
		eachCommand(app.Commands(t.Context()), func(cmd *cobra.Command) {
			if cmd.Hidden || app.Session != nil && !cmd.HasParent() {
				return
			}
			calls := callsIn(t, cmd.Example)
			if len(calls) == 0 || len(calls) != strings.Count(cmd.Example, "\n")+1 {
				t.Errorf("%s needs an example, with a call on each line: %q", cmd.CommandPath(), cmd.Example)
			}
			for _, args := range calls {
				root := app.Commands(t.Context())
				found, rest, err := root.Find(commandFirst(root, args))
				if err == nil {
					err = found.ParseFlags(rest)
				}
				if err == nil {
					err = found.ValidateArgs(found.Flags().Args())
				}
				if err != nil || !strings.HasPrefix(found.CommandPath(), cmd.CommandPath()) {
					t.Errorf("the example %q of %s leads to %s: %v", args, cmd.CommandPath(), found.CommandPath(), err)
				}
			}
		})
	}
}

func TestACommandOfAnotherGroupIsSuggested(t *testing.T) {
	root := silentApp(nil).Commands(t.Context())
	for typed, want := range map[string]string{
		"workflows logs": "jobs logs", "workflows shell": "jobs shell", "jobs diff": "workflows diff",
		"workflows status": "workflows show", "workflows lst": "workflows list", "computers set": "computers edit",
	} {
		name, word, _ := strings.Cut(typed, " ")
		group, _, _ := root.Find([]string{name})
		if got := nearestCommand(group, word); got == nil || got.CommandPath() != "packetflow "+want {
			t.Errorf("%s does not suggest %s", typed, want)
		}
	}
}

func TestAWordWithNoKeyGetsOne(t *testing.T) {
	fix := api.Inputs{Required: []string{"task"}, Defaults: map[string]string{"check": "make test", "tries": "3"}}
	for _, test := range []struct {
		words []string
		stray int
		want  string
	}{
		{[]string{"make it faster"}, 0, `did you mean task="make it faster"?`},
		{[]string{"make", "it", "faster", "check=true"}, 0, `did you mean task="make it faster"?`},
		{[]string{"check=true", "make it faster"}, 1, `did you mean task="make it faster"?`},
		{[]string{"task=make", "it", "faster"}, 1, `quote a value that has spaces, as in task="make it faster"`},
		{[]string{"task=x", "go test"}, 1, `name one of the inputs check, tries, as in check="go test"`},
		{[]string{"don't read $HOME"}, 0, `did you mean task='don'"'"'t read $HOME'?`},
	} {
		if got := meantPair(test.words, test.stray, fix); got != test.want {
			t.Errorf("%q: %s", test.words, got)
		}
	}
}
