package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
)

// side is one of the three versions in a merge: its files and links, by path.
type side map[string]git.Entry

func sideOf(entries []git.Entry) side {
	s := side{}
	for _, entry := range entries {
		if entry.Exists() && entry.Mode != git.ModeSubmodule {
			s[entry.Path] = entry
		}
	}
	return s
}

func (s side) entries() []git.Entry {
	var entries []git.Entry
	for _, path := range slices.Sorted(maps.Keys(s)) {
		entries = append(entries, s[path])
	}
	return entries
}

func (s side) setID(path, id string) {
	entry := s[path]
	entry.ID = id
	s[path] = entry
}

// sides hold only the paths that the change can bear on.
type sides struct{ base, ours, theirs side }

// conflictsIn returns the versions of an index's unmerged files, and their paths in order.
func conflictsIn(index []git.Indexed) (versions sides, files []string) {
	versions = sides{base: side{}, ours: side{}, theirs: side{}}
	stages := map[git.Stage]side{git.StageBase: versions.base, git.StageOurs: versions.ours, git.StageTheirs: versions.theirs}
	for _, entry := range index {
		if entry.Stage != git.StageMerged {
			stages[entry.Stage][entry.Path] = entry.Entry
			files = append(files, entry.Path)
		}
	}
	return versions, sorted(files)
}

// survey looks at every path that the change can bear on, before any is read.
func (g *merging) survey(ctx context.Context) error {
	index, err := g.repo.Index(ctx)
	if err != nil {
		return err
	}
	g.index, g.stamps = map[string]git.Indexed{}, map[string]swap.Stamp{}
	for _, entry := range index {
		g.index[entry.Path] = entry
	}
	if err := g.look(paths(g.change)); err != nil {
		return err
	}
	g.forgetOtherCase()
	moved, err := g.mayHaveMovedTo(ctx)
	if err == nil {
		err = g.look(moved)
	}
	if err == nil {
		err = g.look(attributesFiles(slices.Collect(maps.Keys(g.stamps))))
	}
	if err != nil {
		return err
	}
	return g.findForms(ctx)
}

// look stamps those of the paths that have no stamp yet. A folder counts as missing.
func (g *merging) look(paths []string) error {
	for _, path := range paths {
		if _, known := g.stamps[path]; known {
			continue
		}
		stamp, err := swap.Look(g.repo.Top, path)
		if err != nil {
			return err
		}
		if stamp.Mode.IsDir() {
			stamp = swap.Stamp{}
		}
		g.stamps[path] = stamp
	}
	return nil
}

// forgetOtherCase serves disks that fold the case of names. When the change
// renames README to Readme, the new name seems to be taken by the old file.
func (g *merging) forgetOtherCase() {
	removed := map[string]string{}
	for _, entry := range g.change {
		if !entry.Exists() {
			removed[strings.ToLower(entry.Path)] = entry.Path
		}
	}
	for _, entry := range g.change {
		old, renamed := removed[strings.ToLower(entry.Path)]
		if !renamed || !entry.Exists() {
			continue
		}
		for _, name := range []string{old, entry.Path} {
			if !spelledAs(g.repo.Top, name) {
				g.stamps[name] = swap.Stamp{}
			}
		}
	}
}

// spelledAs reports whether a file's folder lists it under just that name.
func spelledAs(top, file string) bool {
	entries, _ := os.ReadDir(filepath.Join(top, path.Dir(file))) // without the folder there is no file
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == path.Base(file) })
}

// maxMoveCandidates bounds the files that are read to find where one has moved.
const maxMoveCandidates = 1000

// mayHaveMovedTo lists the files that are new since the base, if the user has
// removed one that the change edits. The merge then follows a renamed file.
func (g *merging) mayHaveMovedTo(ctx context.Context) ([]string, error) {
	if !slices.ContainsFunc(g.change, func(e git.Entry) bool { return e.Status == "M" && e.IsFile() && !g.hasFile(e.Path) }) {
		return nil, nil
	}
	old, err := g.repo.List(ctx, "ls-tree", "-r", "-z", "--name-only", g.cover.Base)
	if err != nil {
		return nil, err
	}
	inBase := setOf(old)
	var found []string
	for _, which := range []string{"--cached", "--others"} {
		files, err := g.repo.List(ctx, "ls-files", "-z", which, "--exclude-standard")
		if err != nil {
			return nil, err
		}
		files = slices.DeleteFunc(files, func(file string) bool { return inBase[file] })
		if len(found)+len(files) <= maxMoveCandidates {
			found = append(found, files...)
		}
	}
	return slices.DeleteFunc(found, func(file string) bool {
		stamp, err := swap.Look(g.repo.Top, file)
		return err != nil || !stamp.Mode.IsRegular() || stamp.Size > maxUntrackedFile || readable(filepath.Join(g.repo.Top, file)) != nil
	}), nil
}

// hasFile reports whether the user has a file at path, if only in the index
// of a sparse checkout.
func (g *merging) hasFile(path string) bool {
	return g.stamps[path].Exists() || g.index[path].SkipWorktree && g.settings.Is("core.sparsecheckout", true)
}

// attributesFiles lists every place for a .gitattributes that applies to any of the files.
func attributesFiles(files []string) []string {
	found := map[string]bool{".gitattributes": true}
	for _, file := range files {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			found[dir+"/.gitattributes"] = true
		}
	}
	return slices.Collect(maps.Keys(found))
}

// sides reads the user's files, whatever the index, its flags or the ignore
// rules say of them.
func (g *merging) sides(ctx context.Context) (sides, error) {
	s := sides{base: sideOf(before(g.change)), theirs: sideOf(g.change)}
	var known []git.Entry
	var onDisk, special []string
	for path, stamp := range g.stamps {
		if entry := g.index[path].Entry; g.hasFile(path) && entry.Exists() && entry.Mode != git.ModeSubmodule {
			known = append(known, entry) // for its mode, where the disk has none
		}
		switch {
		case !stamp.Exists():
			continue
		case stamp.Mode.IsRegular():
			if err := readable(filepath.Join(g.repo.Top, path)); err != nil {
				return s, &swap.Error{Path: path, Err: err}
			}
		case stamp.Mode.Type() != fs.ModeSymlink:
			special = append(special, path)
			continue
		}
		onDisk = append(onDisk, path)
	}
	g.refuse(special, "%s: that is a pipe, a socket or a device here. Move it away, and apply again")
	held, err := g.repo.Holding(ctx, g.dir, known)
	if err == nil {
		err = held.Update(ctx, sorted(onDisk), "--add", "--replace")
	}
	if err != nil {
		return s, err
	}
	staged, err := held.Index(ctx)
	if err != nil {
		return s, err
	}
	s.ours = side{}
	for _, entry := range staged {
		s.ours[entry.Path] = entry.Entry
	}
	if err := g.spareUntouched(ctx, s); err != nil {
		return s, err
	}
	return s, g.unfilter(ctx, s)
}

// spareUntouched counts a file as unedited if its bytes are the base's. Git
// would not, if it was committed before .gitattributes asked for a conversion.
func (g *merging) spareUntouched(ctx context.Context, s sides) error {
	var edited []string
	for path, base := range s.base {
		if ours := s.ours[path]; ours.IsFile() && ours.ID != base.ID && g.stamps[path].Exists() && g.forms[path] == converted {
			edited = append(edited, path)
		}
	}
	ids, err := g.repo.HashFiles(ctx, edited, false)
	for i, id := range ids {
		if id == s.base[edited[i]].ID {
			s.ours.setID(edited[i], id)
		}
	}
	return err
}

// mergeSides merges in an empty folder, which any git can do. It returns how
// the result differs from ours.
func (g *merging) mergeSides(ctx context.Context, s sides) ([]git.Entry, error) {
	var trees [3]string
	for i, version := range []side{s.base, s.ours, s.theirs} {
		var err error
		if trees[i], err = g.repo.TreeOf(ctx, g.dir, version.entries()); err != nil {
			return nil, err
		}
	}
	base, ours, theirs := trees[0], trees[1], trees[2]
	aside, err := g.repo.Holding(ctx, g.dir, s.ours.entries())
	if err == nil {
		aside, err = aside.Aside(g.dir)
	}
	if err != nil {
		return nil, err
	}
	aside.Git = aside.WithoutLFS().Config(git.FiltersOff(g.settings.Filters()...)...).Config("merge.directoryRenames=false")
	aside.Git = aside.Config(g.settings.PlainMerges()...)
	if failure := aside.Run(ctx, "merge-recursive", base, "--", ours, theirs); failure != nil {
		if err := g.meetConflicts(ctx, aside, failure); err != nil || g.merged.Conflict {
			return nil, err
		}
	}
	result, err := aside.Text(ctx, "write-tree")
	if err == nil && g.req.Markers {
		err = g.findMarked(ctx, result)
	}
	if err != nil {
		return nil, err
	}
	return g.repo.Compare(ctx, ours, result)
}

// meetConflicts marks or refuses the files that a failed merge left unmerged.
func (g *merging) meetConflicts(ctx context.Context, aside git.Repo, failure error) error {
	unmerged, err := aside.Unmerged(ctx)
	if err != nil || len(unmerged) == 0 {
		return failure
	}
	if g.req.Markers {
		return g.markConflicts(ctx, aside)
	}
	_, files := conflictsIn(unmerged)
	g.refuse(files, "")
	return nil
}
