package jobs

import (
	"context"
	"errors"
	"io"
)

// ErrInterrupted is what Pack, Restore and Merge return when the link was cut
// under them. A stream cannot be replayed, so the caller starts over.
var ErrInterrupted = errors.New("the link was cut while git objects were on their way")

// Repos moves work in and out of a computer's git repositories. One Host
// writes a pack and another reads it; to anyone else it is plain bytes.
type Repos interface {
	// CommitShared commits what jobs have left in a run's shared worktree.
	// The change is nil if the run has no such worktree.
	CommitShared(ctx context.Context, root, run string) (*Change, error)
	// Diff writes the whole patch between two commits, binary files included.
	Diff(ctx context.Context, root, base, commit string, patch io.Writer) error
	// Snapshot records a checkout as commits, and changes no file, index or ref.
	Snapshot(ctx context.Context, dir string) (Snapshot, error)
	// Holds names commits that need not be sent here.
	Holds(ctx context.Context, probe Probe) ([]string, error)
	// Pack writes the objects that another Host lacks.
	Pack(ctx context.Context, req Pack, pack io.Writer) error
	// Restore makes a run's synced copy from a snapshot.
	Restore(ctx context.Context, req Restore, pack io.Reader) (Restored, error)
	// Merge puts a change on a branch and, unless it conflicts, in the working
	// tree: all of it, or none. It trusts neither the change nor the pack.
	Merge(ctx context.Context, req Merge, pack io.Reader) (Merged, error)
	// MarkFetched lets Prune remove a run's commit.
	MarkFetched(ctx context.Context, run, commit string) error
	// Prune lists what runs have left behind, and may remove it.
	Prune(ctx context.Context, req Prune) ([]Leftover, error)
}

// Repo is the state of a git repository.
type Repo struct {
	Top string `json:"top"`
	// Head is empty before the first commit, and Branch when it is detached.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	// Origins are the commits with no parent. Clones of one project share them.
	Origins []string `json:"origins,omitempty"`
}

// Snapshot is a checkout, with its uncommitted work. A name in it that is not
// UTF-8 is in quotes, with escapes.
type Snapshot struct {
	// Project is the same for all snapshots of one history.
	Project string `json:"project"`
	// Name is the top folder's, and Prefix leads from there to the one asked for.
	Name   string `json:"name"`
	Prefix string `json:"prefix,omitempty"`
	// Head and Branch are as in Repo.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Work and Index hold the working tree and the index. Each is Head, or a
	// commit on it.
	Work  string `json:"work"`
	Index string `json:"index"`
	// Intended are the files marked with git add --intent-to-add.
	Intended []string `json:"intended,omitempty"`
	// Hidden are the files that differ between Work and Index, and that git
	// status does not show.
	Hidden []string `json:"hidden,omitempty"`
	// Filters say how Work holds the files that have a git filter.
	Filters Filters `json:"filters,omitzero"`
	// Seen has a hash of each file that git converts when it checks it out.
	Seen map[string]string `json:"seen,omitempty"`
	// Origins are as in Repo.
	Origins []string `json:"origins,omitempty"`
	// Tags, if set, is a commit that lists the tags in the history of Head.
	Tags string `json:"tags,omitempty"`
	// Refs are the branch, its upstream and the default branch.
	Refs []Ref `json:"refs,omitempty"`
	// Shallow are the commits whose parents do not travel.
	Shallow []string `json:"shallow,omitempty"`
	// Excludes are the ignore rules that no tracked file holds.
	Excludes string `json:"excludes,omitempty"`
	// Lines are samples of the history, for a Probe.
	Lines   [][]string `json:"lines,omitempty"`
	Notices []string   `json:"notices,omitempty"`
}

// Filters say how a snapshot holds the files that have a git filter: as the
// user sees them, unless they are in Stored.
type Filters struct {
	// Names are the filters that have files, and Encrypting those of them whose
	// files stay encrypted.
	Names      []string `json:"names,omitempty"`
	Encrypting []string `json:"encrypting,omitempty"`
	// Stored are the files that it holds as git stores them, and Verbatim those
	// for which git would store something else than it holds.
	Stored   []string `json:"stored,omitempty"`
	Verbatim []string `json:"verbatim,omitempty"`
	// Encrypted are those of Stored that need a key.
	Encrypted []string `json:"encrypted,omitempty"`
}

// Ref is a branch, by its full name.
type Ref struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// Target is set for a symbolic ref, and Upstream for one that tracks another.
	Target   string `json:"target,omitempty"`
	Upstream string `json:"upstream,omitempty"`
}

// Probe asks for the first commit of each line that a repository holds. The
// answer may name more that the asker is likely to know.
type Probe struct {
	Root string `json:"root,omitempty"`
	// Project, if set, asks what a sync can build on. Root is then optional.
	Project string     `json:"project,omitempty"`
	Lines   [][]string `json:"lines"`
	// Sample asks instead for a line of the history in Root, to probe another
	// with. The answer waits until no Merge is under way there.
	Sample bool `json:"sample,omitempty"`
}

// Pack asks for all that Want needs and Have does not hold. Commits of Have
// that the repository lacks are skipped.
type Pack struct {
	Dir     string   `json:"dir"`
	Want    []string `json:"want"`
	Have    []string `json:"have,omitempty"`
	Shallow []string `json:"shallow,omitempty"`
	// Tags is a snapshot's. The tags that it lists are wanted too, unless Have holds it.
	Tags string `json:"tags,omitempty"`
	// Base, if set, makes it a pack for Merge, of the change from Base to the
	// first of Want. Unless Have holds Base, only the changed files travel, in
	// new commits on the first of Have.
	Base string `json:"base,omitempty"`
}

// Restore asks for a synced copy. Root, if set, lends objects and ignored files.
type Restore struct {
	Run      string   `json:"run"`
	Root     string   `json:"root,omitempty"`
	Snapshot Snapshot `json:"snapshot"`
	// Replaces is the root that the run has had so far, if it has begun. The run goes on there until
	// a job or a merge names the new one. If that root is a copy of the same files, it is the answer.
	Replaces string `json:"replaces,omitempty"`
}

// Restored is a synced copy.
type Restored struct {
	Root    string   `json:"root"`
	Notices []string `json:"notices,omitempty"`
}

// Merge asks for Base..Commit in the checkout that holds Dir.
type Merge struct {
	Dir    string `json:"dir"`
	Run    string `json:"run"`
	Job    string `json:"job"`
	Base   string `json:"base"`
	Commit string `json:"commit"`
	// Trial changes no file and makes no branch. It only sets Merged.Present.
	Trial bool `json:"trial,omitempty"`
	// OntoHead merges with HEAD in place of the working tree. It changes no file
	// and makes no branch either, and sets Merged.Commit.
	OntoHead bool `json:"onto_head,omitempty"`
	// Markers writes conflicts into the files, if markers can show them all.
	Markers bool `json:"markers,omitempty"`
}

// Merged is the outcome of a Merge.
type Merged struct {
	// Branch holds the work. Own says that it is the run's own branch, so
	// that no second copy of the work exists.
	Branch string `json:"branch"`
	Own    bool   `json:"own,omitempty"`
	// Files are those that changed, or with Conflict those in the way. A name
	// that is not UTF-8 is in quotes, with escapes.
	Files    []string `json:"files,omitempty"`
	Conflict bool     `json:"conflict,omitempty"`
	// Present says that the checkout has the change already, or had it and has been edited there since.
	Present bool `json:"present,omitempty"`
	// Marked are the files that hold the change's conflict markers, if those were asked for.
	// If they were not, Markable says that they could show every conflict.
	Marked   []string `json:"marked,omitempty"`
	Markable bool     `json:"markable,omitempty"`
	// Commit holds the change merged with Head, which is empty before the first commit.
	Head    string   `json:"head,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Notices []string `json:"notices,omitempty"`
}

// Prune says what may go.
type Prune struct {
	// Keep are runs to leave alone, whatever Force says.
	Keep []string `json:"keep,omitempty"`
	// Only, if set, are the runs to look at.
	Only []string `json:"only,omitempty"`
	// Remove is false for a listing. Force removes unfetched and unsaved work.
	Remove bool `json:"remove,omitempty"`
	Force  bool `json:"force,omitempty"`
}

// LeftoverKind says what a Leftover is.
type LeftoverKind string

// The kinds of leftover.
const (
	LeftoverWorktree LeftoverKind = "worktree"
	LeftoverBranch   LeftoverKind = "branch"
	LeftoverRef      LeftoverKind = "ref"     // the run's base
	LeftoverSynced   LeftoverKind = "synced"  // a synced copy
	LeftoverOutputs  LeftoverKind = "outputs" // one job's
	LeftoverCache    LeftoverKind = "cache"   // the objects of earlier syncs; it has no run
)

// Leftover is something that a run left on a computer.
type Leftover struct {
	Run  string       `json:"run,omitempty"`
	Kind LeftoverKind `json:"kind"`
	// Name is a folder or a ref, and Size a folder's bytes.
	Name string `json:"name"`
	Size int64  `json:"size,omitempty"`
	// Unfetched work is on no branch of the user's and was never applied, or is outputs that
	// no fetch has taken as they are now. Unsaved work is in no commit.
	Unfetched bool `json:"unfetched,omitempty"`
	Unsaved   bool `json:"unsaved,omitempty"`
	// LeftOut names the largest files that jobs made in it and that no commit
	// holds, such as ignored ones. Unsaved is set too if they count as work.
	LeftOut string `json:"left_out,omitempty"`
	// Kept is the reason that it stays. Without one it goes, once Remove is set.
	Kept    string `json:"kept,omitempty"`
	Removed bool   `json:"removed,omitempty"`
}
