package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
)

// obstacles are the system's reasons for a failed write, and what cures each.
var obstacles = []struct {
	errno        syscall.Errno
	reason, cure string
}{
	{syscall.ENOSPC, "the disk is full", "Make room"},
	{syscall.EDQUOT, "your disk quota is spent", "Make room"},
	{syscall.EFBIG, "the disk takes no file of that size", "Use a clone on another disk"},
	{syscall.EROFS, "the disk is read-only", "Make it writable"},
	{syscall.EACCES, "you lack the permission", "Change the permissions of the file or its folder"},
	{syscall.EPERM, "the system forbids it", "Unlock the file or its folder"},
	{syscall.EBUSY, "something is mounted there", "Unmount it"},
	{syscall.ENAMETOOLONG, "the name is too long for the disk", "Use a clone on another disk"},
}

// obstacle finds the system's reason in an error of ours or of git's.
func obstacle(err error) (reason, cure string) {
	var failed *git.Error
	said := ""
	if errors.As(err, &failed) {
		said = strings.NewReplacer("out of diskspace", syscall.ENOSPC.Error(), "insufficient permission", syscall.EACCES.Error()).
			Replace(strings.ToLower(failed.Stderr))
	}
	for _, known := range obstacles {
		if errors.Is(err, known.errno) || strings.Contains(said, known.errno.Error()) {
			return known.reason, known.cure
		}
	}
	return "", ""
}

// notTaken explains why a pack did not enter the repository at gitDir.
func notTaken(err error, gitDir string) error {
	if reason, _ := obstacle(err); reason != "" {
		return &git.Error{Dir: gitDir, Stderr: err.Error()}
	}
	return fmt.Errorf("the work is damaged, unsafe, or rests on commits that `git fetch` has yet to bring here (%s)", inGitsWords(err))
}

var gitSeverity = lazy.Regexp(`(?m)^(fatal|error|warning): `)

// inGitsWords is what git said, without the command that it was running.
func inGitsWords(err error) string {
	var failed *git.Error
	if !errors.As(err, &failed) {
		return err.Error()
	}
	return strings.ReplaceAll(gitSeverity().ReplaceAllString(failed.Stderr, ""), "\n", "; ")
}

// explain says why a Merge failed, how the checkout stands, and what to do.
func (g *merging) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, swap.ErrHalfDone) {
		return fmt.Errorf("the checkout holds a part of the work (%w). Your files are safe in %s: cure that, and apply again",
			err, g.checkout.GitDir)
	}
	text := "nothing was changed: " + g.cause(err)
	if g.merged.Branch != "" {
		text += ". The local branch " + g.merged.Branch + " holds the work"
	}
	return errors.New(strings.Join(append([]string{text}, g.merged.Notices...), "\n"))
}

func (g *merging) cause(err error) string {
	var (
		path   *swap.Error
		file   *fs.PathError
		failed *git.Error
	)
	reason, cure := obstacle(err)
	if errors.As(err, &path) {
		if reason == "" {
			reason, cure = path.Err.Error(), "See to that"
		}
		return fmt.Sprintf("cannot change %s, since %s. %s, and apply again", shownName(path.Path), reason, cure)
	}
	place := g.checkout.Top
	if errors.As(err, &file) {
		place = file.Path
	} else if errors.As(err, &failed) {
		if failure := failedFilter(err); failure != "" {
			return failure + ". Repair it, and apply again"
		}
		place = failed.Dir
		if failed.Command != "" && g.merged.Branch != "" {
			place = g.dir // once the branch is made, git writes only in the scratch folder
		}
	}
	if reason != "" {
		return fmt.Sprintf("cannot store the work on %s in %s, since %s. %s, and apply again", g.files(), place, reason, cure)
	}
	if failed != nil {
		return fmt.Sprintf("git could not merge the work on %s (%s)", g.files(), inGitsWords(err))
	}
	return err.Error()
}

func (g *merging) files() string {
	if len(g.change) > 0 {
		return someFiles(paths(g.change))
	} else if g.cover.Some != "" {
		return g.cover.Some
	}
	return "its files"
}
