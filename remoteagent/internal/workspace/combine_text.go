package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// mergeTexts settles the usual collision, of edits to different lines of one text, at a
// cost that does not grow with the repository. It returns the change with each such
// text merged. If anything else collides or goes wrong, it leaves all to git's full merge.
func (p *pile) mergeTexts(ctx context.Context, change []git.Entry) (_ []git.Entry, settled bool) {
	change = slices.Clone(change)
	for i, theirs := range change {
		if !p.collides(theirs) {
			continue
		}
		ours, base := p.files[theirs.Path], theirs.Before()
		if !base.IsFile() || ours.Mode != base.Mode || theirs.Mode != base.Mode || !p.mergesAsText(ctx, theirs.Path) {
			return nil, false
		}
		id, err := p.mergeText(ctx, ours, base, theirs)
		if err != nil {
			return nil, false
		}
		change[i].ID = id
	}
	return change, true
}

// mergesAsText is false for a file whose attributes name a way to merge it.
func (p *pile) mergesAsText(ctx context.Context, file string) bool {
	plain, known := p.plain[file]
	if !known && p.write(ctx) == nil {
		said, err := p.index.List(ctx, "check-attr", "--cached", "-z", "merge", "--", file)
		plain = err == nil && len(said) == 3 && said[2] == "unspecified"
		p.plain[file] = plain
	}
	return plain
}

// mergeText returns the id of the merged text. That stays on disk under its id, as
// the base does, since the next piece is likely to need both.
func (p *pile) mergeText(ctx context.Context, ours, base, theirs git.Entry) (string, error) {
	if ours.ID == theirs.ID {
		return ours.ID, nil
	}
	var files []string
	for _, side := range []git.Entry{ours, base, theirs} {
		file := filepath.Join(p.dir, side.ID)
		if !exists(file) {
			if err := p.repo.Extract(ctx, side, file); err != nil {
				_ = os.Remove(file)
				return "", err
			}
		}
		files = append(files, file)
	}
	defer os.Remove(files[0]) // git writes over it
	defer os.Remove(files[2])
	if err := p.repo.Run(ctx, "merge-file", "--quiet", files[0], files[1], files[2]); err != nil {
		return "", err
	}
	id, err := p.repo.Text(ctx, "hash-object", "-w", "--no-filters", "--", files[0])
	if err != nil {
		return "", err
	}
	return id, os.Rename(files[0], filepath.Join(p.dir, id))
}
