package move

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// userGit is git as the user's shell runs it, with their identity and their
// signing keys. An agent's git has neither.
type userGit struct {
	program, dir string
	env          []string
}

// aimElsewhere are the variables that would turn git away from the checkout that the agent works on.
var aimElsewhere = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"}

func newUserGit(dir string, env []string) (userGit, error) {
	g := userGit{dir: dir, env: slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(aimElsewhere, name)
	})}
	for _, folder := range filepath.SplitList(g.getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(folder, "git"))
		if err == nil && filepath.IsAbs(folder) {
			g.program = program
			return g, nil
		}
	}
	return userGit{}, jobs.Errorf(jobs.CodeInvalid, "git is not on your PATH, and a branch cannot be made without it")
}

func (g userGit) getenv(name string) string {
	for _, pair := range slices.Backward(g.env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// text runs a command, and returns what it prints. An error is in git's own words.
func (g userGit) text(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// feed is text for a command that reads input.
func (g userGit) feed(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, g.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = g.dir, slices.Concat(g.env, []string{"LANGUAGE=en"}), strings.NewReader(input)
	// On TERM git removes its locks. A signing agent that it starts may keep its pipes for good.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case failed:
		said := strings.NewReplacer("fatal: ", "", "error: ", "", "\n", "; ").Replace(strings.TrimSpace(string(exit.Stderr)))
		return "", errors.New(jobs.Clip(said, 1<<10))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("cannot run git in %s: %w", g.dir, err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// checkIdentity refuses an identity that git lacks, or could only guess from the machine's name.
func (g userGit) checkIdentity(ctx context.Context) error {
	// That setting also makes git disregard EMAIL, which is no guess.
	noGuess := fmt.Sprint("user.useConfigOnly=", g.getenv("EMAIL") == "")
	for _, who := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := g.text(ctx, "-c", noGuess, "var", who); err != nil && ctx.Err() == nil {
			return jobs.Errorf(jobs.CodeInvalid, "git does not know who you are, and the commit is to be yours: "+
				"set user.name and user.email with `git config --global`, and apply again")
		}
	}
	return ctx.Err()
}

// commit makes a commit of the files of draft, signed if the user's commits are. parent may be empty.
func (g userGit) commit(ctx context.Context, draft, parent, message string) (string, error) {
	// The message is UTF-8, whatever the user's editor writes.
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", draft + "^{tree}"}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	doing := "make"
	if signs, _ := g.text(ctx, "config", "--bool", "commit.gpgSign"); signs == "true" { // it fails if that is not set
		args, doing = append(args, "-S"), "sign"
	}
	commit, err := g.feed(ctx, strings.TrimSpace(message)+"\n", args...)
	if err != nil {
		return "", fmt.Errorf("no branch was made, since git could not %s the commit (%w). See to that, and apply again", doing, err)
	}
	return commit, nil
}

// commitHooks names the user's hooks that `git commit` would run.
func (g userGit) commitHooks(ctx context.Context) (found []string) {
	dir, err := g.text(ctx, "rev-parse", "--git-path", "hooks")
	if err != nil {
		return nil
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(g.dir, dir)
	}
	for _, hook := range []string{"pre-commit", "prepare-commit-msg", "commit-msg"} {
		if info, err := os.Stat(filepath.Join(dir, hook)); err == nil && info.Mode()&0o111 != 0 {
			found = append(found, hook)
		}
	}
	return found
}
