package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// capture stages a checkout's files in an index of its own, for a run's base.
// Whatever it leaves out, it tells notice of.
type capture struct {
	repo     git.Repo
	settings git.Settings
	notice   func(string)
	// travels is set if the files are to leave this machine.
	travels bool
	// head and index are the user's own.
	head  git.Commit
	index []git.Indexed
	// asked are the files that the user wants sent, whatever they are.
	asked patterns
	// home and state are the user's folder and packetflow's, with links resolved.
	home, state string
	// added are the untracked files that were staged.
	added []string
	// nested is set if a submodule or another repository was staged.
	nested bool
	// close removes the index.
	close func()
}

// sendKey is the git setting that lists patterns for capture.asked.
const sendKey = "packetflow.send"

// newCapture starts from the user's index as it stands.
func (m *Manager) newCapture(ctx context.Context, repo git.Repo, travels bool, notice func(string)) (*capture, error) {
	if err := undoIfInterrupted(ctx, m.checkout(repo.Layout), notice); err != nil {
		return nil, err
	}
	c := &capture{notice: notice, travels: travels, state: m.state}
	c.home, _ = filepath.EvalSymlinks(envlist.Get(m.env(), "HOME")) // a missing home holds nothing
	if above := filepath.Dir(m.state); exists(filepath.Join(above, "state.db")) {
		c.state = above // a local agent's folder lies in the controller's
	}
	dir, remove, err := m.scratch()
	if err != nil {
		return nil, err
	}
	c.close = remove
	if err := c.open(ctx, repo, dir); err != nil {
		remove()
		return nil, err
	}
	return c, nil
}

// open reads the settings, the HEAD and the index of repo, and makes the copy of that index in dir.
func (c *capture) open(ctx context.Context, repo git.Repo, dir string) (err error) {
	if c.repo, err = repo.Scratch(dir); err != nil {
		return err
	}
	err = together(func() (err error) {
		c.head, err = repo.Head(ctx)
		return err
	}, func() (err error) {
		c.settings, err = repo.Settings(ctx)
		return err
	}, func() (err error) {
		c.index, err = c.repo.Index(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if c.settings[sendKey] != "" {
		if c.asked, err = repo.List(ctx, "config", "-z", "--get-all", sendKey); err != nil {
			return err
		}
	}
	// If one of these failed unnoticed, git would store a secret as plain text.
	c.repo.Git = c.repo.Strict(c.settings, encrypting(c.settings)...)
	return c.checkScope()
}

// inHome reports whether path lies in a home folder that the repository holds.
func (c *capture) inHome(path string) bool {
	_, holdsHome := within(c.repo.Top, c.home)
	_, inside := within(c.home, path)
	return holdsHome && inside
}

// hidesUntracked reports whether the user would be surprised by untracked
// files on another machine, since git status does not show them.
func (c *capture) hidesUntracked() bool {
	return c.travels && c.settings.Is("status.showuntrackedfiles", false)
}

// checkScope refuses a folder that only happens to lie in a repository, as all
// of a home does when its dotfiles are in git. Its base would hold none of it.
func (c *capture) checkScope() error {
	dir := c.repo.Dir()
	tracked := slices.ContainsFunc(c.index, func(e git.Indexed) bool { return strings.HasPrefix(e.Path, c.repo.Prefix+"/") })
	if c.inHome(dir) && dir != c.home && !tracked {
		return jobs.Errorf(jobs.CodeInvalid,
			"%s has no repository of its own, and the one at %s is that of the whole home folder: run `git init` in %[1]s", dir, c.repo.Top)
	}
	return nil
}

// stage puts the working tree in the index.
func (c *capture) stage(ctx context.Context) error {
	err := c.repo.StageTracked(ctx, c.index, c.notice)
	if err == nil {
		err = c.stageUntracked(ctx)
	}
	if failure := failedFilter(err); failure != "" {
		return jobs.Errorf(jobs.CodeInvalid, "%s: repair it in %s", failure, c.repo.Top)
	}
	return err
}

// howToSend tells the user how to have a file taken as it is.
func (c *capture) howToSend(file string) string {
	return fmt.Sprintf("To include one, run `%s` in %s", sendCommand(file), c.repo.Top)
}

// sendCommand adds a file to those that the user has asked for.
func sendCommand(file string) string {
	pattern := strings.ToValidUTF8(literalPattern(file), "*")
	return "git config --add " + sendKey + " " + shellquote.Literal("/"+pattern)
}
