package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/weave"
)

// maxWoven bounds a file that is edited line by line, in memory.
const maxWoven = 128 << 20

// render writes the new content of every changed file to g.dir, and returns
// the changes that put them in the working tree.
func (g *merging) render(ctx context.Context, changed []git.Entry) ([]swap.Change, error) {
	var plain []git.Entry
	for _, entry := range changed {
		if entry.Exists() && !g.isAsSeen(entry) {
			plain = append(plain, entry)
		}
	}
	after, err := g.after(ctx, plain)
	if err != nil {
		return nil, err
	}
	after.Git = after.Env("GIT_LFS_SKIP_SMUDGE=0")
	files, err := after.Render(ctx, g.dir, paths(plain))
	if err != nil {
		return nil, err
	}
	var changes []swap.Change
	var tangled, sparse, pointers []string
	for _, entry := range changed {
		change := swap.Change{Path: entry.Path, Was: g.stamps[entry.Path]}
		if !entry.Exists() && !change.Was.Exists() {
			sparse = append(sparse, entry.Path)
			continue
		}
		if g.isAsSeen(entry) {
			change.Source, err = g.extract(ctx, entry)
		} else if entry.Exists() {
			change.Source = filepath.Join(files, entry.Path)
		}
		if err == nil {
			err = g.fit(ctx, entry, &change)
		}
		if errors.Is(err, weave.ErrTangled) {
			tangled = append(tangled, entry.Path)
			err = nil
		} else if err != nil {
			return nil, err
		}
		if g.forms[entry.Path] == inLFS && isLFSPointer(change.Source) {
			pointers = append(pointers, entry.Path)
		}
		changes = append(changes, change)
	}
	if len(pointers) > 0 {
		g.notice("the work has only a Git LFS pointer here for " + someFiles(pointers) + ": run `git lfs install` and `git lfs pull`")
	}
	g.refuse(tangled, "%s holds content that your git filter keeps out of git, and the change would erase it. "+
		"Keep a copy elsewhere, take that content out of the file, and apply again")
	g.refuse(sparse, "the change removes %s, which your sparse checkout leaves out. "+
		"Bring that in with `git sparse-checkout`, and apply again")
	return changes, nil
}

func (g *merging) isAsSeen(entry git.Entry) bool {
	return entry.IsFile() && g.forms[entry.Path].asSeen()
}

// fit makes a change keep what git does not know of the file that it
// replaces: its permissions, its line endings, and what a filter strips.
func (g *merging) fit(ctx context.Context, entry git.Entry, change *swap.Change) error {
	if change.Source != "" {
		info, err := os.Lstat(change.Source)
		if err != nil {
			return err
		}
		change.Perm = info.Mode().Perm()
	}
	old := entry.Before()
	if !old.IsFile() || !change.Was.Exists() {
		return nil
	}
	if entry.IsFile() {
		change.Perm = permissions(change.Was.Mode, old.Mode, entry.Mode)
	}
	switch form := g.forms[entry.Path]; {
	case entry.IsFile() && entry.ID == old.ID:
		change.Source = filepath.Join(g.repo.Top, entry.Path)
	case form == filtered || form == stored:
		return g.keepStripped(ctx, entry, change)
	case form == converted && entry.IsFile() && change.Was.Size <= maxWoven:
		return g.keepLineEndings(ctx, entry, change)
	}
	return nil
}

// permissions are the user's, but for a change to whether the file can be run.
func permissions(own fs.FileMode, from, to string) fs.FileMode {
	perm := own.Perm()
	switch {
	case from == to:
		return perm
	case to == git.ModeExecutable:
		return perm | 0o100 | perm&0o044>>2
	}
	return perm &^ 0o111
}

// keepLineEndings ends each line as the user's file does, where git cannot
// tell the difference.
func (g *merging) keepLineEndings(ctx context.Context, entry git.Entry, change *swap.Change) error {
	if info, err := os.Stat(change.Source); err != nil || info.Size() > maxWoven {
		return err
	}
	mine, edited, err := g.texts(*change)
	if err != nil || endAlike(mine, edited) {
		return err
	}
	file, err := g.woven(ctx, weave.Texts{Mine: mine, Stored: mine, Edited: edited})
	if errors.Is(err, weave.ErrTangled) {
		return nil // it is no text
	} else if err != nil {
		return err
	}
	// Without the index git converts even a file that was committed with CRLF.
	bare, err := g.after(ctx, nil)
	if err != nil {
		return err
	}
	id, err := bare.Clean(ctx, entry.Path, file)
	if id == entry.ID {
		change.Source = file
	}
	return err
}

// endAlike reports whether all lines of the texts have one ending.
func endAlike(a, b string) bool {
	crlf := strings.Count(a, "\r\n") + strings.Count(b, "\r\n")
	return crlf == 0 || crlf == strings.Count(a, "\n")+strings.Count(b, "\n")
}

// keepStripped carries what a filter strips from the user's file over to its
// new content. It returns weave.ErrTangled if any of that would be lost.
func (g *merging) keepStripped(ctx context.Context, entry git.Entry, change *swap.Change) error {
	own, err := g.repo.HashFiles(ctx, []string{entry.Path}, false)
	if err != nil || own[0] == entry.Before().ID {
		return err
	}
	if change.Was.Size > maxWoven {
		return weave.ErrTangled
	}
	kept, err := g.content(ctx, entry.Before().ID)
	if err != nil {
		return err
	}
	if !entry.IsFile() {
		mine, err := os.ReadFile(filepath.Join(g.repo.Top, entry.Path))
		if err == nil && strings.ReplaceAll(string(mine), "\r\n", "\n") != strings.ReplaceAll(kept, "\r\n", "\n") {
			return weave.ErrTangled
		}
		return err
	}
	mine, edited, err := g.texts(*change)
	if err != nil {
		return err
	}
	file, err := g.woven(ctx, weave.Texts{Mine: mine, Stored: kept, Edited: edited})
	if err != nil {
		return err
	}
	// The filter is the judge: to git the file must be just what the merge gave.
	got, err := g.strippedFile(ctx, entry.Path, file)
	if err != nil || got != entry.ID {
		return errors.Join(weave.ErrTangled, ctx.Err())
	}
	change.Source = file
	return nil
}

// texts reads the user's file, and the one that is to replace it.
func (g *merging) texts(change swap.Change) (mine, edited string, err error) {
	own, err := os.ReadFile(filepath.Join(g.repo.Top, change.Path))
	if err != nil {
		return "", "", err
	}
	next, err := os.ReadFile(change.Source)
	return string(own), string(next), err
}

// woven writes the user's file with the edit made to a new temporary file.
func (g *merging) woven(ctx context.Context, texts weave.Texts) (string, error) {
	text, err := weave.Weave(ctx, g.repo.Git, g.dir, texts)
	if err != nil {
		return "", err
	}
	file := g.newFile()
	return file, os.WriteFile(file, []byte(text), 0o600)
}
