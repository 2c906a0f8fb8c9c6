// Package git runs the user's git with no prompt, no hook and no need of an
// identity. It keeps their configuration, so that their filters apply.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/internal/envlist"
)

// Git is a way to run git: a folder, an environment and settings. Its methods
// return changed copies.
type Git struct {
	dir     string
	env     []string
	options []string
}

// keptVariables are the GIT_ variables that say where git and its settings are. Any
// other may aim git at another repository, or change what it prints.
var keptVariables = []string{
	"GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM",
	"GIT_CEILING_DIRECTORIES", "GIT_DISCOVERY_ACROSS_FILESYSTEM", "GIT_SSH", "GIT_SSH_COMMAND",
}

// New returns the git on env's PATH, working in dir.
func New(env []string, dir string) Git {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return strings.HasPrefix(name, "GIT_") && !slices.Contains(keptVariables, name)
	})
	return Git{dir: dir, env: env}.Env(
		"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_LITERAL_PATHSPECS=1", "GIT_LFS_SKIP_SMUDGE=1",
		"GIT_AUTHOR_NAME=packetflow", "GIT_AUTHOR_EMAIL=packetflow@localhost",
		"GIT_COMMITTER_NAME=packetflow", "GIT_COMMITTER_EMAIL=packetflow@localhost",
	).Config(
		"core.hooksPath="+os.DevNull, "core.fsmonitor=", "core.splitIndex=false", "core.safecrlf=false",
		"core.quotePath=false", "core.ignoreStat=false", "submodule.recurse=false", "gc.auto=0", "log.showSignature=false",
		"status.renames=false", // a setting, since git 2.17 refuses the option
	)
}

// In changes the folder that git starts in.
func (g Git) In(dir string) Git {
	g.dir = dir
	return g
}

// Env adds NAME=value pairs.
func (g Git) Env(pairs ...string) Git {
	g.env = slices.Concat(g.env, pairs)
	return g
}

// Environ returns this git's environment. It is fit for New, which drops the variables that name a repository.
func (g Git) Environ() []string { return g.env }

// Config adds key=value settings.
func (g Git) Config(settings ...string) Git {
	for _, setting := range settings {
		g.options = slices.Concat(g.options, []string{"-c", setting})
	}
	return g
}

// Has reports whether a program is on the PATH.
func (g Git) Has(program string) bool { return envlist.LookPath(g.env, program) != "" }

// Error is a git command that ran and failed.
type Error struct {
	Command, Dir string
	Exit         int
	Stderr       string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s failed in %s (exit %d): %s", e.Command, e.Dir, e.Exit, e.Stderr)
}

// Exited reports whether err is git ending with the given status.
func Exited(err error, status int) bool {
	var e *Error
	return errors.As(err, &e) && e.Exit == status
}

// Stream runs a command between in and out; either may be nil.
func (g Git) Stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	program, err := g.program(ctx)
	if err != nil {
		return err
	}
	stderr := Capped{Limit: 2 << 10}
	cmd := exec.CommandContext(ctx, program, slices.Concat(g.options, args)...)
	cmd.Dir, cmd.Env = g.dir, g.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &stderr
	// With no terminal nothing can prompt, and on TERM git removes its locks.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	err = cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &exit):
		return &Error{Command: args[0], Dir: g.dir, Exit: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return fmt.Errorf("git %s in %s: %w", args[0], g.dir, err)
}

// Run runs a command for its effect.
func (g Git) Run(ctx context.Context, args ...string) error { return g.Stream(ctx, nil, nil, args...) }

// Text returns a command's output without its last newline.
func (g Git) Text(ctx context.Context, args ...string) (string, error) {
	return g.Feed(ctx, "", args...)
}

// Feed is Text for a command that reads input.
func (g Git) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var out bytes.Buffer
	err := g.Stream(ctx, strings.NewReader(input), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// List returns the NUL-ended entries that a command with -z prints.
func (g Git) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Text(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Capped is a buffer that keeps the first Limit bytes written to it, and counts the rest.
type Capped struct {
	Limit   int
	Dropped int64
	kept    []byte
}

func (c *Capped) Write(p []byte) (int, error) {
	room := min(c.Limit-len(c.kept), len(p))
	c.kept = append(c.kept, p[:room]...)
	c.Dropped += int64(len(p) - room)
	return len(p), nil
}

func (c *Capped) String() string { return strings.ToValidUTF8(string(c.kept), "?") }
