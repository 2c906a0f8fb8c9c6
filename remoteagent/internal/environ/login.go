package environ

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// maxChatter bounds what is kept of a login shell's output.
const maxChatter = 4 << 20

// Login is the environment that the user has after logging in.
type Login struct {
	Vars  Vars
	Shell string
	// Problem, if set, says why Vars may lack what the rc files set.
	Problem error
}

// Capture asks the user's shell for its environment, starting from own. It
// tries an interactive shell first, since nvm and conda are set up in rc files
// that only such a shell reads. Each try is bounded by limit.
func Capture(ctx context.Context, runner process.Runner, own Vars, limit time.Duration) Login {
	login := Login{Vars: own, Shell: cmp.Or(own["SHELL"], "/bin/sh")}
	tries := [][]string{{"-l", "-i", "-c"}, {"-l", "-c"}}
	if strings.HasSuffix(login.Shell, "csh") { // which takes -l only on its own
		tries = [][]string{{"-i", "-c"}, {"-c"}}
	}
	for _, flags := range tries {
		vars, err := ask(ctx, runner, own, append([]string{login.Shell}, flags...), limit)
		if err == nil {
			login.Vars = vars
			keepPath(vars, own)
			break
		}
		login.Problem = cmp.Or(login.Problem, fmt.Errorf("%s %s: %w", login.Shell, strings.Join(flags, " "), err))
	}
	return login
}

func ask(ctx context.Context, runner process.Runner, own Vars, shell []string, limit time.Duration) (Vars, error) {
	path, err := own.LookPath(shell[0], "/")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %v", limit))
	defer cancel()
	// The marker never stands whole in the script, which a shell may echo. The
	// leading space keeps the script out of a history file.
	word := rand.Text()
	marker := "/usr/bin/printf %s-%s " + word + " " + word
	script := " " + marker + "; /usr/bin/env -0; " + marker
	var output tail
	_, err = runner.Run(ctx, process.Command{
		Path: path, Args: append(shell, script), Env: own.List(), Dir: cmp.Or(own["HOME"], "/"), Mark: word,
		// An rc file may exec another shell, which drops the script and reads this.
		Stdin:  strings.NewReader(script + "\n"),
		Stdout: &output,
	})
	if parts := bytes.Split(output, []byte(word+"-"+word)); len(parts) >= 3 {
		if vars := Parse(strings.Split(string(parts[1]), "\x00")); len(vars) > 0 {
			return vars, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("it ended without printing its environment"))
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
	if *t = append(*t, p...); len(*t) > maxChatter {
		*t = slices.Delete(*t, 0, maxChatter/2)
	}
	return len(p), nil
}
