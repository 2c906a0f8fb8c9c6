package workspace

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// label names the change in a conflict marker. It differs for each change of a run.
func (g *merging) label() string { return safeName(g.req.Run) + " " + g.req.Commit[:8] }

// markersWouldDo rehearses the merge with markers, so that nobody is offered them in vain.
func (g *merging) markersWouldDo(ctx context.Context) bool {
	rehearsal := *g
	rehearsal.req.Markers = true
	rehearsal.merged = jobs.Merged{}
	_, err := rehearsal.planFiles(ctx)
	return err == nil && !rehearsal.merged.Conflict
}

// markConflicts settles each unmerged file of aside's index as a text with conflict
// markers. If markers cannot show one of the conflicts, it refuses that file.
func (g *merging) markConflicts(ctx context.Context, aside git.Repo) error {
	index, err := aside.Index(ctx)
	if err != nil {
		return err
	}
	folders, files := map[string]bool{}, map[string]bool{}
	for _, entry := range index {
		files[entry.Path] = true
		for dir := path.Dir(entry.Path); dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	var marked []git.Entry
	var unfit, untracked []string
	versions, unmerged := conflictsIn(index)
	for _, file := range unmerged {
		entry, err := g.mark(ctx, versions.ours[file], versions.base[file], versions.theirs[file])
		if err != nil {
			return err
		}
		clashes := folders[file]
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			clashes = clashes || files[dir]
		}
		if clashes || !entry.Exists() || g.forms[file] == inLFS {
			unfit = append(unfit, file)
		} else if !g.index[file].Exists() {
			untracked = append(untracked, file)
		}
		marked = append(marked, entry)
	}
	g.refuse(unfit, "markers cannot show the conflict in %s: it is about binary content, a link, a name or a mode")
	if len(untracked) > 0 {
		args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}
		ignored, err := g.repo.List(ctx, append(args, untracked...)...)
		if err != nil {
			return err
		}
		g.refuse(ignored, "git ignores %s, and would not show you markers there. Move yours away, and apply again")
	}
	if g.merged.Conflict {
		return nil
	}
	return aside.Put(ctx, marked)
}

// mark returns a file that shows a conflict between markers, or no file if
// markers cannot. A side that removed the file counts as empty.
func (g *merging) mark(ctx context.Context, ours, base, theirs git.Entry) (none git.Entry, _ error) {
	versions := []git.Entry{ours, base, theirs}
	present := slices.DeleteFunc(slices.Clone(versions), func(entry git.Entry) bool { return !entry.Exists() })
	if len(present) < 2 {
		return none, nil
	}
	args := []string{"merge-file", "--quiet"}
	var files []string
	for i, label := range []string{"yours", "base", g.label()} {
		var text string
		var err error
		if versions[i].Exists() {
			text, err = g.content(ctx, versions[i].ID)
		} else {
			label += " (no such file)"
		}
		switch {
		case err != nil || versions[i].Exists() && !versions[i].IsFile() || strings.ContainsRune(text, 0):
			return none, err
		case i == 0 && strings.Contains(text, ">>>>>>> "+g.label()):
			return ours, nil // an earlier apply marked it
		}
		args = append(args, "-L", label)
		files = append(files, g.newFile())
		if err := os.WriteFile(files[i], []byte(text), 0o600); err != nil {
			return none, err
		}
	}
	// Git exits with the number of conflicts, up to 127, and writes over the first file.
	var outcome *git.Error
	err := g.repo.Run(ctx, append(args, files...)...)
	if !errors.As(err, &outcome) || outcome.Exit < 1 || outcome.Exit > 127 {
		return none, err
	}
	marked := theirs
	if ours.Exists() && (!theirs.Exists() || theirs.Mode == base.Mode || !base.Exists()) {
		marked = ours
	}
	marked.ID, err = g.keep(ctx, files[0])
	return marked, err
}

// findMarked lists the files of a merged tree that hold this change's markers,
// whether this call or an earlier one wrote them.
func (g *merging) findMarked(ctx context.Context, tree string) error {
	found, err := g.repo.List(ctx, "grep", "-l", "-z", "--no-color", "--fixed-strings", "-e", ">>>>>>> "+g.label(), tree, "--")
	if git.Exited(err, 1) {
		return nil
	}
	g.merged.Marked = mapNames(found, func(name string) string { return quoteName(strings.TrimPrefix(name, tree+":")) })
	return err
}
