package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
)

// form says how a path's content in the change relates to the user's file.
// Where a filter applies, the merge is of the text that the user sees: what
// git stores may be encrypted, and may lack some of it.
type form int

const (
	// converted files have no filter, and are merged as git stores them.
	converted form = iota
	// inLFS files are merged as pointers.
	inLFS
	// filtered files went through the filter on the computer too.
	filtered
	// stored files reached the job as git stores them, since the computer lacks the filter.
	stored
	// verbatim files are in the change just as the user and the job had them.
	verbatim
)

// asSeen reports whether the sides of the merge hold the text that the user sees.
func (f form) asSeen() bool { return f == filtered || f == stored || f == verbatim }

// findForms fills in g.forms, by the attributes before the change and after it.
func (g *merging) findForms(ctx context.Context) error {
	if err := g.findNewAttributes(ctx); err != nil {
		return err
	}
	views := []git.Repo{g.repo}
	if g.newAttributes != nil {
		after, err := g.after(ctx, nil)
		if err != nil {
			return err
		}
		views = append(views, after)
	}
	all := slices.Sorted(maps.Keys(g.stamps))
	old := sideOf(before(g.change))
	changed := setOf(paths(g.change))
	filteredThere := setOf(g.cover.Filtered)
	sentStored := setOf(g.cover.Stored)
	g.forms = map[string]form{}
	for _, view := range views {
		attributes, err := view.Attributes(ctx, all, "filter")
		if err != nil {
			return err
		}
		for path, has := range attributes {
			switch {
			case has["filter"] == git.LFS:
				g.forms[path] = inLFS
			case !g.settings.HasFilter(has["filter"]):
			case filteredThere[path] || !changed[path]:
				g.forms[path] = filtered
			case old[path].IsFile() && (sentStored[path] || !slices.Contains(g.cover.Unfiltered, has["filter"])):
				g.forms[path] = stored
			default:
				g.forms[path] = verbatim // it was synced so, or the job made it with no filter
			}
		}
	}
	return nil
}

func (g *merging) findNewAttributes(ctx context.Context) error {
	if !slices.ContainsFunc(g.change, isAttributesFile) {
		return nil
	}
	files := side{}
	for path, stamp := range g.stamps {
		entry := git.Entry{Path: path, Mode: "100644"}
		if !isAttributesFile(entry) || !stamp.Exists() || !stamp.Mode.IsRegular() {
			continue
		}
		ids, err := g.repo.HashFiles(ctx, []string{path}, true)
		if err != nil {
			return err
		}
		entry.ID = ids[0]
		files[path] = entry
	}
	for _, entry := range g.change {
		if isAttributesFile(entry) {
			files[entry.Path] = entry
		}
	}
	g.newAttributes = files.entries()
	return nil
}

// after returns the repository with an index of the entries, where the
// attributes are those that the change leaves.
func (g *merging) after(ctx context.Context, entries []git.Entry) (git.Repo, error) {
	held, err := g.repo.Holding(ctx, g.dir, slices.Concat(g.newAttributes, entries))
	if err != nil || g.newAttributes == nil {
		return held, err // in the real working tree, where a filter may have its script
	}
	return held.Aside(g.dir)
}

// unfilter turns every side of a file that has a filter into the text that the user sees.
func (g *merging) unfilter(ctx context.Context, s sides) error {
	var blind []string
	for _, path := range slices.Sorted(maps.Keys(g.forms)) {
		if !g.forms[path].asSeen() {
			continue
		}
		sawOtherText, err := g.unfilterFile(ctx, s, path)
		if err != nil {
			return err
		}
		if sawOtherText {
			blind = append(blind, path)
		}
	}
	g.refuse(blind, "the job had %s as git stores it, and not as your git filter shows it, so its edit does not fit your text. "+
		"Set the filter up in the computer's root, and run again")
	return nil
}

func (g *merging) unfilterFile(ctx context.Context, s sides, path string) (sawOtherText bool, err error) {
	own := ""
	if s.ours[path].IsFile() && g.stamps[path].Exists() {
		if own, err = g.keep(ctx, filepath.Join(g.repo.Top, path)); err != nil {
			return false, err
		}
	}
	if g.forms[path] == verbatim && own != "" {
		s.ours.setID(path, own)
		return false, nil
	}
	err = g.rewrite(ctx, s.ours, path, g.smudge)
	if err != nil || g.forms[path] == verbatim {
		return false, err
	}
	if g.forms[path] == stored {
		seen, err := g.smudge(ctx, s.base[path])
		if err != nil || seen != s.base[path].ID {
			return err == nil, err
		}
	} else {
		err = errors.Join(g.rewrite(ctx, s.base, path, g.smudge), g.rewrite(ctx, s.theirs, path, g.smudgeAfter))
	}
	if err != nil || own == "" || own == s.ours[path].ID {
		return false, err
	}
	// Ours now lacks what the filter strips, and so must the others, or the
	// merge would take that for an edit.
	return false, errors.Join(g.rewrite(ctx, s.base, path, g.stripped), g.rewrite(ctx, s.theirs, path, g.stripped))
}

// rewrite replaces the content of path in one side, if that has such a file.
func (g *merging) rewrite(ctx context.Context, s side, path string, convert func(context.Context, git.Entry) (string, error)) error {
	if !s[path].IsFile() {
		return nil
	}
	id, err := convert(ctx, s[path])
	s.setID(path, id)
	return err
}

// keep makes an object of a file as it is.
func (g *merging) keep(ctx context.Context, file string) (string, error) {
	ids, err := g.repo.HashFiles(ctx, []string{file}, true)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// smudge returns the id of what a checkout of entry would hold.
func (g *merging) smudge(ctx context.Context, entry git.Entry) (string, error) {
	held, err := g.repo.Holding(ctx, g.dir, []git.Entry{entry})
	if err != nil {
		return "", err
	}
	return g.smudgeIn(ctx, held, entry.Path)
}

// smudgeAfter is smudge with the attributes that the change leaves.
func (g *merging) smudgeAfter(ctx context.Context, entry git.Entry) (string, error) {
	held, err := g.after(ctx, []git.Entry{entry})
	if err != nil {
		return "", err
	}
	return g.smudgeIn(ctx, held, entry.Path)
}

func (g *merging) smudgeIn(ctx context.Context, held git.Repo, path string) (string, error) {
	files, err := held.Render(ctx, g.dir, []string{path})
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(files)
	return g.keep(ctx, filepath.Join(files, path))
}

// extract writes an entry's content to a new temporary file.
func (g *merging) extract(ctx context.Context, entry git.Entry) (string, error) {
	file := g.newFile()
	return file, g.repo.Extract(ctx, entry, file)
}

func (g *merging) newFile() string { return filepath.Join(g.dir, "file-"+rand.Text()) }

// stripped returns the id of what is left of entry's text once git has stored
// it and checked it out again.
func (g *merging) stripped(ctx context.Context, entry git.Entry) (string, error) {
	file, err := g.extract(ctx, entry)
	if err != nil {
		return "", err
	}
	return g.strippedFile(ctx, entry.Path, file)
}

func (g *merging) strippedFile(ctx context.Context, path, file string) (string, error) {
	id, err := g.repo.Clean(ctx, path, file)
	if err != nil {
		return "", err
	}
	return g.smudge(ctx, git.Entry{Path: path, Mode: "100644", ID: id})
}

// storedForm returns the change as a commit that is fit for a branch in repo:
// one with no file that has missed the user's filter, which may encrypt it.
func (g *merging) storedForm(ctx context.Context, repo git.Repo) (string, error) {
	missed := func(entry git.Entry) bool { return g.forms[entry.Path] == verbatim }
	if !g.cover.VerbatimBase && !slices.ContainsFunc(g.change, missed) {
		return g.cover.Commit, nil
	}
	from, to := before(g.change), slices.Clone(g.change)
	for _, entries := range [][]git.Entry{from, to} {
		for i, entry := range entries {
			if !entry.IsFile() || !missed(entry) {
				continue
			}
			file, err := g.extract(ctx, entry)
			if err == nil {
				entries[i].ID, err = repo.Clean(ctx, entry.Path, file)
			}
			if err != nil {
				return "", err
			}
		}
	}
	onto := g.cover.Base
	_, message, err := repo.Read(ctx, onto)
	if err == nil && g.cover.VerbatimBase && (message == baseMessage || message == transplantMessage) {
		onto, err = repo.Resolve(ctx, onto+"^")
	}
	if err != nil {
		return "", err
	}
	_, commit, err := transplant(ctx, repo, g.dir, onto, g.cover.Commit, from, to)
	return commit, err
}

// keepReplaced copies each file from which the job has removed lines that a
// filter strips. The job saw them, but no commit here could give them back.
func (g *merging) keepReplaced(ctx context.Context, changes []swap.Change) error {
	copies := filepath.Join(g.repo.GitDir, "packetflow-replaced", safeName(g.req.Run)+"-"+rand.Text()[:6])
	var kept []string
	for _, change := range changes {
		if g.forms[change.Path] != verbatim || !change.Was.Exists() || !change.Was.Mode.IsRegular() {
			continue
		}
		mine, lost, err := g.losesLines(ctx, change)
		if err == nil && lost {
			kept = append(kept, change.Path)
			file := filepath.Join(copies, change.Path)
			err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(mine), 0o600))
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(copies))
		}
	}
	if len(kept) > 0 {
		g.notice(fmt.Sprintf("the job removed content that git does not store from %s: your version is kept in %s",
			someFiles(kept), copies))
	}
	return nil
}

// losesLines reports whether the user's file has a line that is neither in
// its new content nor in what git stores of it.
func (g *merging) losesLines(ctx context.Context, change swap.Change) (mine string, lost bool, err error) {
	file := filepath.Join(g.repo.Top, change.Path)
	id, err := g.strippedFile(ctx, change.Path, file)
	if err != nil {
		return "", false, err
	}
	safe, err := g.content(ctx, id)
	if err != nil {
		return "", false, err
	}
	own, err := os.ReadFile(file)
	next, _ := os.ReadFile(change.Source) // a removal has none
	lines := func(text string) []string { return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") }
	held := setOf(slices.Concat(lines(safe), lines(string(next)), []string{""}))
	return string(own), slices.ContainsFunc(lines(string(own)), func(line string) bool { return !held[line] }), err
}

func (g *merging) content(ctx context.Context, id string) (string, error) {
	var text strings.Builder
	err := g.repo.Stream(ctx, nil, &text, "cat-file", "blob", id)
	return text.String(), err
}

func isAttributesFile(entry git.Entry) bool { return path.Base(entry.Path) == ".gitattributes" }
