package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Every conflict leaves something in the merge's commit that has to be removed:
// markers in a text, or else a copy of one side beside the file. Both bear a tag,
// by which they are told from what a project holds on purpose.

// conflictTag is the start of the id of the merge's base. No file of that commit can hold it, since the id is their hash.
func conflictTag(base string) string { return "@" + base[:10] }

// clash is a merge of one piece that git has left with conflicts, in folder.
type clash struct {
	git    git.Git
	folder string
	// ours and theirs label the pile and the piece.
	ours, theirs string
	job          string
	change       []git.Entry
}

// keepBothSides takes the conflicts out of the index, and lists them. failure is git's.
func (p *pile) keepBothSides(ctx context.Context, c clash, failure error) error {
	unmerged, err := c.git.Unmerged(ctx)
	if err != nil || len(unmerged) == 0 {
		return cmp.Or(err, failure)
	}
	for _, entry := range unmerged {
		// Mode 0 removes every stage of the path.
		p.pending = append(p.pending, git.Entry{Path: entry.Path, Mode: "0", ID: entry.ID})
	}
	var marked []string
	versions, files := conflictsIn(unmerged)
	for _, file := range files {
		ours, theirs := versions.ours[file], versions.theirs[file]
		var copies []string
		switch {
		case ours.IsFile() && theirs.IsFile() && hasMarkers(filepath.Join(c.folder, file), c.theirs):
			marked = append(marked, file)
			p.pending = append(p.pending, ours)
		case ours.Exists() && theirs.Exists():
			p.pending = append(p.pending, ours)
			copies = p.setAside(theirs, c.theirs)
		case ours.Exists():
			copies = p.setAside(ours, c.ours)
		case theirs.Exists():
			copies = p.setAside(theirs, c.theirs)
		}
		file = strings.TrimSuffix(strings.TrimSuffix(file, "~"+c.ours), "~"+c.theirs)
		p.list(jobs.Conflict{File: shownName(file), Jobs: append(p.rivals(ctx, c, file), c.job), Copies: copies})
	}
	if err := p.index.Put(ctx, p.pending); err != nil {
		return err
	}
	p.pending = nil
	return c.git.Update(ctx, marked)
}

// hasMarkers reports whether git has put the side with this label between markers in file.
func hasMarkers(file, label string) bool {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, _ := os.ReadFile(file) // if it cannot be read, the sides are kept as copies
	return countMarkers(string(text), label).closing > 0
}

// setAside keeps one side of a conflict under a name of its own, and returns that.
func (p *pile) setAside(side git.Entry, label string) []string {
	if !strings.HasSuffix(side.Path, label) { // git may have done so itself
		side.Path += "~" + label
		for p.files[side.Path].Exists() {
			side.Path += "_"
		}
	}
	p.pending = append(p.pending, side)
	return []string{shownName(side.Path)}
}

// list adds a conflict, or adds to that of the same file.
func (p *pile) list(found jobs.Conflict) {
	i := slices.IndexFunc(p.conflicts, func(c jobs.Conflict) bool { return c.File == found.File })
	if i < 0 {
		i = len(p.conflicts)
		p.conflicts = append(p.conflicts, jobs.Conflict{File: found.File})
	}
	known := &p.conflicts[i]
	known.Copies = append(known.Copies, found.Copies...)
	for _, job := range found.Jobs {
		if !slices.Contains(known.Jobs, job) {
			known.Jobs = append(known.Jobs, job)
		}
	}
}

// rivals are the earlier jobs whose work a piece conflicts with in file. Of all that
// edited the file, those are named that edited the same lines, if that can be told.
func (p *pile) rivals(ctx context.Context, c clash, file string) []string {
	var all, near []string
	if edits := p.edits[file]; len(edits) > 0 {
		last := edits[len(edits)-1]
		for _, e := range edits {
			if e.job == c.job {
				continue
			}
			all = append(all, e.job)
			if last.job != c.job || e.meets(ctx, p.repo.Git, last) {
				near = append(near, e.job)
			}
		}
	}
	switch {
	case len(near) > 0:
		return near
	case len(all) > 0:
		return all
	}
	// The piece has moved a file there, or a folder has the name.
	removed := setOf(paths(slices.DeleteFunc(slices.Clone(c.change), git.Entry.Exists)))
	for name, edits := range p.edits {
		for _, e := range edits {
			if e.job != c.job && (removed[name] || strings.HasPrefix(name, file+"/")) {
				all = append(all, e.job)
			}
		}
	}
	return sorted(all)
}

// edit is what one piece did to one path.
type edit struct {
	job, from, to string
	entry         git.Entry
	// spans are the lines that it replaced, once they have been read. Each is a
	// first line, and the one after the last.
	spans [][2]int
}

// meets is false only if the two edits are of one text, and have a line between them.
func (e *edit) meets(ctx context.Context, g git.Git, other *edit) bool {
	if e.entry.Before() != other.entry.Before() || len(e.read(ctx, g)) == 0 || len(other.read(ctx, g)) == 0 {
		return true
	}
	for _, a := range e.spans {
		for _, b := range other.spans {
			if a[0] <= b[1] && b[0] <= a[1] {
				return true
			}
		}
	}
	return false
}

func (e *edit) read(ctx context.Context, g git.Git) [][2]int {
	if e.spans != nil {
		return e.spans
	}
	e.spans = [][2]int{}
	patch, _ := g.Text(ctx, "diff-tree", "--patch", "--unified=0", e.from, e.to, "--", e.entry.Path) // without it the edit meets any
	for line := range strings.Lines(patch) {
		if hunk, ok := strings.CutPrefix(line, "@@ -"); ok {
			hunk, _, _ = strings.Cut(hunk, " ")
			from, length, _ := strings.Cut(hunk, ",")
			first, _ := strconv.Atoi(from)
			count, _ := strconv.Atoi(cmp.Or(length, "1"))
			if count == 0 {
				first++ // an insertion is given by the line before it
			}
			e.spans = append(e.spans, [2]int{first, first + count})
		}
	}
	return e.spans
}
