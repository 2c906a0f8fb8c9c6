package environ

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// maxChatter bounds what is kept of a login shell's output.
const maxChatter = 4 << 20

var errNoAnswer = errors.New("no answer")

// Login is the environment that the user has after logging in.
type Login struct {
	Vars   Vars
	Limits *process.Limits
	Shell  string
	// Problem, if set, says why Vars may lack what the rc files set.
	Problem error
}

// disguises are the sets of variables that an interactive shell is started
// with, in turn. The later ones get past an rc file that hands the session to a
// program such as tmux, which fails for want of a terminal.
var disguises = []Vars{
	{},
	// bash takes functions from its environment, and prefers them to its builtins.
	{"BASH_FUNC_exec%%": "() { :\n}"},
	// An rc file that starts a multiplexer must skip that in the panes of one.
	{"TMUX": "/dev/null,0,0", "TMUX_PANE": "%0", "STY": "0.none", "ZELLIJ": "0", "TERM": "screen", "TERM_PROGRAM": "tmux"},
}

// Capture asks the user's shell for its environment, starting from own. It
// tries an interactive shell first, since nvm and conda are set up in rc files
// that only such a shell reads. Each try is bounded by limit.
func Capture(ctx context.Context, runner process.Runner, own Vars, limit time.Duration) Login {
	login := Login{Shell: cmp.Or(own["SHELL"], "/bin/sh")}
	a := asker{runner: runner, limit: limit}
	flags := flagsOf(login.Shell)
	var found answer
	found, login.Problem = a.askInteractive(ctx, own, login.Shell, flags.login)
	switch {
	case login.Problem != nil:
		found, _ = a.ask(ctx, own, login.Shell, flags.plain)
	case found.reader != "" && found.reader != login.Shell:
		// An rc file has started another shell. That read the command from a
		// pipe, and so passed over its own rc files.
		var next answer
		next, login.Problem = a.askInteractive(ctx, found.vars, found.reader, flagsOf(found.reader).interactive)
		if login.Problem == nil {
			found = next
		}
	}
	login.Vars = own
	login.Limits = found.limits
	if len(found.vars) > 0 {
		login.Vars = found.vars
		keepPath(login.Vars, own)
	}
	return login
}

// shellFlags start a shell as a terminal's login, as an interactive shell
// within one, and as a login that is not interactive.
type shellFlags struct{ login, interactive, plain []string }

func flagsOf(shell string) shellFlags {
	if strings.HasSuffix(shell, "csh") { // which takes -l only on its own, and is never interactive with -c
		return shellFlags{login: []string{"-l"}, interactive: []string{"-i"}, plain: []string{"-c"}}
	}
	return shellFlags{login: []string{"-l", "-i", "-c"}, interactive: []string{"-i", "-c"}, plain: []string{"-l", "-c"}}
}

// asker runs shells to learn their variables.
type asker struct {
	runner process.Runner
	limit  time.Duration
}

// askInteractive asks in each disguise until one gets an answer. Its error is
// that of the first try.
func (a asker) askInteractive(ctx context.Context, own Vars, shell string, flags []string) (answer, error) {
	var first error
	for _, disguise := range disguises {
		start := own.Without(nil)
		start.Add(disguise.List())
		found, err := a.ask(ctx, start, shell, flags)
		if err == nil {
			for name := range disguise {
				delete(found.vars, name)
			}
			return found, nil
		}
		first = cmp.Or(first, err)
		if errors.Is(err, errNoAnswer) { // jobs are waiting, and it would hang again
			break
		}
	}
	return answer{}, first
}

// ask runs a shell once. Without the flag -c, the command comes only on its stdin.
func (a asker) ask(ctx context.Context, start Vars, shell string, flags []string) (answer, error) {
	path, err := start.LookPath(shell, "/")
	if err != nil {
		return answer{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, a.limit, fmt.Errorf("%w in %v", errNoAnswer, a.limit))
	defer cancel()
	word := rand.Text()
	command := printCommand(a.runner.Self, word)
	args := append([]string{shell}, flags...)
	if slices.Contains(flags, "-c") {
		args = append(args, command)
	}
	var output, complaints tail
	_, err = a.runner.Run(ctx, process.Command{
		Path: path, Args: args, Env: start.List(), Dir: cmp.Or(start["HOME"], "/"), Mark: word,
		// An rc file may exec another shell, which drops the command and reads
		// this. The exit keeps that shell from replacing itself with the command.
		Stdin:  strings.NewReader(command + " " + fromStdin + "; exit\n"),
		Stdout: &output, Stderr: &complaints,
	})
	found, ok := findAnswer(output, word)
	if ok {
		return found, nil
	}
	if err == nil {
		err = fmt.Errorf("it ended without printing its environment%s", complaints.lastWords())
	}
	return answer{}, fmt.Errorf("%s %s: %w", shell, strings.Join(flags, " "), err)
}

// keepPath appends the folders that a profile dropped by resetting PATH, such
// as those of a container's image.
func keepPath(vars, own Vars) {
	path := filepath.SplitList(vars["PATH"])
	for _, folder := range filepath.SplitList(own["PATH"]) {
		if !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	vars["PATH"] = strings.Join(path, ":")
}

// tail keeps the later part of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	if len(*t) > maxChatter {
		*t = slices.Delete(*t, 0, maxChatter/2)
	}
	return len(p), nil
}

// lastWords quotes the last line for the end of a message, if there is one.
func (t *tail) lastWords() string {
	text := strings.TrimSpace(string(*t))
	if text == "" {
		return ""
	}
	return fmt.Sprintf(", after saying %.120q", text[strings.LastIndexByte(text, '\n')+1:])
}
