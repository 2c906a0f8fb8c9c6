package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/environ"
)

const ignoredNote = "Files that git ignores are left out, unless path names an ignored folder."

// files lists, in order, the files below dir that git does not ignore. Some
// may have been deleted since git saw them.
func (s *Set) files(ctx context.Context, dir string) ([]string, error) {
	const list = "ls-files -z -t --stage --cached --others --exclude-standard"
	out, err := s.git(ctx, dir, strings.Fields(list)...)
	if err != nil || out == "" || out == "? ./\x00" {
		// The folder is in no repository, or is ignored as a whole. An empty
		// repository lets git apply the .gitignore files inside it.
		var empty string
		if empty, err = s.scratch(); err != nil {
			return nil, err
		}
		out, err = s.git(ctx, dir, append([]string{"--git-dir", empty, "--work-tree", "."}, strings.Fields(list)...)...)
	}
	if err != nil {
		return nil, err
	}
	var names []string
	for entry := range strings.SplitSeq(out, "\x00") {
		name, untracked := strings.CutPrefix(entry, "? ")
		if !untracked {
			_, name, _ = strings.Cut(entry, "\t")
		}
		submodule := !untracked && strings.HasPrefix(entry, "H 160000 ")
		switch {
		case name == "" || name == "./":
		case submodule || strings.HasSuffix(name, "/"):
			names = append(names, s.nested(ctx, dir, name)...)
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), ctx.Err()
}

// nested lists a repository inside dir. One that cannot be read is left out.
func (s *Set) nested(ctx context.Context, dir, name string) []string {
	inner := filepath.Join(dir, name)
	if realPath(inner) != inner {
		return nil
	}
	names, _ := s.files(ctx, inner)
	for i := range names {
		names[i] = path.Join(name, names[i])
	}
	return names
}

// emptyRepository makes the least that git takes for a repository.
func (s *Set) emptyRepository() (string, error) {
	dir, err := os.MkdirTemp(s.task.TempDir(), "empty.git-")
	if err != nil {
		return "", err
	}
	return dir, errors.Join(
		os.Mkdir(filepath.Join(dir, "objects"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
}

// git runs outside the sandbox, with settings that the job may have written. So the
// two ways for ls-files to start a program are shut: a monitor, and a lazy fetch.
func (s *Set) git(ctx context.Context, dir string, args ...string) (string, error) {
	program, err := environ.Find(s.task.Getenv, "git")
	if err != nil {
		return "", errors.New("git is not on this computer's PATH, and it decides which files to leave out; use list_dir")
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"-c", "core.fsmonitor="}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=none"}
	passedOn := []string{
		"PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "LD_LIBRARY_PATH",
	}
	for _, name := range passedOn {
		if value := s.task.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git could not list the files: %s", exit.Stderr)
	}
	return string(out), err
}
