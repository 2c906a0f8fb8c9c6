package workspace

import (
	"context"
	"os"
	"path"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// pile is the merge of the pieces so far, in an index of its own.
//
// Most pieces change only files that no other has. Git's merge would take those
// as they are, so they are entered in bulk, as are those that mergeTexts settles.
type pile struct {
	*combining
	index git.Repo
	// files is all that the pile holds, and folders all that have ever had a file in it.
	files   map[string]git.Entry
	folders map[string]bool
	// tree is the index as last written. pending are the entries that have been merged since, and are in neither yet.
	tree    string
	pending []git.Entry
	// merged are the pieces' commits, with their history.
	merged map[string]bool
	// plain has the answers of mergesAsText.
	plain map[string]bool
	// edits has what each piece did to a path, in order.
	edits     map[string][]*edit
	conflicts []jobs.Conflict
}

// pileUp merges pieces onto base.
func (c *combining) pileUp(ctx context.Context, base string, pieces []jobs.Piece) (_ *pile, err error) {
	p := &pile{
		combining: c, files: map[string]git.Entry{}, edits: map[string][]*edit{},
		folders: map[string]bool{}, merged: map[string]bool{}, plain: map[string]bool{},
	}
	p.index, err = c.repo.Holding(ctx, c.dir, nil)
	if err == nil {
		err = p.index.Run(ctx, "read-tree", base)
	}
	if err != nil {
		return nil, err
	}
	entries, err := p.index.Index(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		p.note(entry.Entry)
	}
	var forks, commits []string
	for _, piece := range pieces {
		fork, err := p.fork(ctx, piece)
		if err != nil {
			return nil, err
		}
		forks = append(forks, fork)
		commits = append(commits, piece.Commit)
	}
	changes, err := p.repo.CompareEach(ctx, forks, commits)
	if err != nil {
		return nil, err
	}
	for i, piece := range pieces {
		if err := p.add(ctx, piece, forks[i], changes[i]); err != nil {
			return nil, err
		}
	}
	return p, p.write(ctx)
}

// note records an entry in files and folders.
func (p *pile) note(entry git.Entry) {
	if !entry.Exists() {
		delete(p.files, entry.Path)
		return
	}
	p.files[entry.Path] = entry
	for dir := path.Dir(entry.Path); !p.folders[dir]; dir = path.Dir(dir) {
		p.folders[dir] = true
	}
}

// write brings the index and the tree up to date.
func (p *pile) write(ctx context.Context) error {
	if p.tree != "" && len(p.pending) == 0 {
		return nil
	}
	err := p.index.Put(ctx, p.pending)
	if err == nil {
		p.pending = nil
		p.tree, err = p.index.Text(ctx, "write-tree", "--missing-ok") // a partial clone lacks most files
	}
	return err
}

// add merges a piece, which has made change since the commit fork.
func (p *pile) add(ctx context.Context, piece jobs.Piece, fork string, change []git.Entry) (err error) {
	for _, entry := range change {
		p.edits[entry.Path] = append(p.edits[entry.Path], &edit{job: piece.Job, from: fork, to: piece.Commit, entry: entry})
	}
	if merged, settled := p.mergeTexts(ctx, change); settled {
		change = merged
		p.pending = append(p.pending, merged...)
	} else {
		change, err = p.merge(ctx, piece, fork, change)
	}
	for _, entry := range change {
		p.note(entry)
	}
	return err
}

// fork returns a commit of what a piece has in common with those before it, and counts the piece among them.
func (p *pile) fork(ctx context.Context, piece jobs.Piece) (string, error) {
	var common []jobs.Piece
	seen := map[string]bool{}
	for next := []string{piece.Commit}; len(next) > 0; next = next[1:] {
		commit := next[0]
		parents, afterBase := p.parents[commit]
		switch {
		case seen[commit] || !afterBase:
		case p.merged[commit]:
			common = append(common, jobs.Piece{Job: commit[:12], Base: piece.Base, Commit: commit})
		default:
			p.merged[commit] = true
			next = append(next, parents...)
		}
		seen[commit] = true
	}
	switch len(common) {
	case 0:
		return piece.Base, nil
	case 1:
		return common[0].Commit, nil
	}
	// Several common ancestors are merged into one here, since git merge-recursive takes at most twenty.
	both, err := p.pileUp(ctx, piece.Base, common)
	if err != nil {
		return "", err
	}
	return p.commit(ctx, both.tree, piece.Base, common)
}

// collides reports whether the pile has anything else at an entry's path than the piece found there.
func (p *pile) collides(entry git.Entry) bool {
	if before := entry.Before(); before.Exists() {
		held := p.files[entry.Path]
		return held.Mode != before.Mode || held.ID != before.ID
	}
	for name := entry.Path; name != "."; name = path.Dir(name) {
		if p.files[name].Exists() {
			return true
		}
	}
	return p.folders[entry.Path]
}

// merge has git merge a piece, and returns how that has changed the pile.
func (p *pile) merge(ctx context.Context, piece jobs.Piece, fork string, change []git.Entry) ([]git.Entry, error) {
	if err := p.write(ctx); err != nil {
		return nil, err
	}
	// In an empty folder git writes only the files that it merges.
	folder, err := os.MkdirTemp(p.dir, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	before := p.tree
	ours, theirs := "earlier-jobs"+p.tag, safeName(piece.Job)+p.tag
	aside := p.index.In(folder).Env("GIT_WORK_TREE="+folder, "GITHEAD_"+before+"="+ours, "GITHEAD_"+piece.Commit+"="+theirs)
	aside = aside.Env("GIT_ATTR_SOURCE=" + before) // a git too old for this takes the attributes from the index
	for _, driver := range p.settings.PlainMerges() {
		aside = aside.Config(strings.Replace(driver, "--quiet", "--quiet -L "+ours+" -L base -L "+theirs, 1))
	}
	err = aside.Run(ctx, "merge-recursive", fork, "--", before, piece.Commit)
	if git.Exited(err, 1) {
		err = p.keepBothSides(ctx, clash{git: aside, folder: folder, ours: ours, theirs: theirs, job: piece.Job, change: change}, err)
	}
	if err == nil {
		p.tree = ""
		err = p.write(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.repo.Compare(ctx, before, p.tree)
}
