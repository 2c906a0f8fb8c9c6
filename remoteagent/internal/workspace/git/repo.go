package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// Layout is where a working tree and its repository lie.
type Layout struct {
	Top string `json:"top"`
	// Prefix leads from Top to the folder that was asked for.
	Prefix    string `json:"prefix,omitempty"`
	GitDir    string `json:"git_dir"`
	CommonDir string `json:"common_dir"`
}

// Dir is the folder that was asked for.
func (l Layout) Dir() string { return filepath.Join(l.Top, l.Prefix) }

// Shallow lists the commits whose parents a shallow clone lacks.
func (l Layout) Shallow() []string {
	data, _ := os.ReadFile(filepath.Join(l.CommonDir, "shallow")) // most clones have none
	return strings.Fields(string(data))
}

// Partial reports whether the clone fetches objects only when it needs them.
func (l Layout) Partial() bool {
	promised, _ := fs.Glob(os.DirFS(l.CommonDir), "objects/pack/*.promisor")
	return len(promised) > 0
}

// Repo runs git at the top of one working tree. It names the git folder
// outright, so nothing in the tree can aim it elsewhere.
type Repo struct {
	Git
	Layout
}

// Find returns the repository that holds dir.
func Find(ctx context.Context, env []string, dir string) (Repo, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Repo{}, jobs.Errorf(jobs.CodeInvalid, "cannot open the folder %s: %v", dir, errors.Unwrap(err))
	}
	out, err := New(env, resolved).Text(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
	var failed *Error
	switch {
	case errors.As(err, &failed) && strings.Contains(failed.Stderr, "not a git repository"):
		return Repo{}, jobs.Errorf(jobs.CodeInvalid,
			"%s is not in a git repository, and packetflow keeps changes apart with git: run `git init` there", dir)
	case failed != nil:
		return Repo{}, jobs.Errorf(jobs.CodeInvalid, "git cannot use %s: %s", dir, failed.Stderr)
	case err != nil:
		return Repo{}, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return Repo{}, jobs.Errorf(jobs.CodeInvalid, "git cannot use %q: it has no working tree, or a newline in its path", dir)
	}
	layout := Layout{Top: lines[0], GitDir: lines[1], CommonDir: lines[2], Prefix: strings.TrimSuffix(lines[3], "/")}
	if !filepath.IsAbs(layout.CommonDir) {
		layout.CommonDir = filepath.Join(resolved, layout.CommonDir)
	}
	return At(env, layout), nil
}

// At returns the repository with a known layout.
func At(env []string, layout Layout) Repo {
	g := New(env, layout.Top).Env("GIT_DIR="+layout.GitDir, "GIT_WORK_TREE="+layout.Top)
	if !g.Has("git-lfs") {
		g = g.WithoutLFS()
	}
	return Repo{Git: g, Layout: layout}
}

// Store runs git on a repository's objects and refs, with no working tree.
func Store(env []string, gitDir string) Git { return New(env, gitDir).Env("GIT_DIR=" + gitDir) }

// WithoutLFS treats LFS pointers as plain files.
func (g Git) WithoutLFS() Git {
	return g.Config("filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.clean=", "filter.lfs.required=false")
}

var objectID = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// CheckIDs refuses anything but whole object ids, which git cannot take for
// an option or an expression.
func CheckIDs(ids ...string) error {
	for _, id := range ids {
		if !objectID().MatchString(id) {
			return jobs.Errorf(jobs.CodeInvalid, "%.80q is not a git object id", id)
		}
	}
	return nil
}

// Resolve returns the object that a name stands for, or "" if there is none.
func (g Git) Resolve(ctx context.Context, name string) (string, error) {
	id, err := g.Text(ctx, "rev-parse", "--quiet", "--verify", name)
	if Exited(err, 1) {
		return "", nil
	}
	return id, err
}

// Present returns those of the commits that the repository holds, in order.
func (g Git) Present(ctx context.Context, commits []string) ([]string, error) {
	if err := CheckIDs(commits...); err != nil || len(commits) == 0 {
		return nil, err
	}
	out, err := g.Env("GIT_NO_LAZY_FETCH=1").Config("protocol.allow=never").
		Feed(ctx, strings.Join(commits, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	var present []string
	for line := range strings.SplitSeq(out, "\n") {
		if id, ok := strings.CutSuffix(line, " commit"); ok {
			present = append(present, id)
		}
	}
	return present, err
}

// Commit is a commit with its tree and date. It is empty before the first one.
type Commit struct{ ID, Tree, Date string }

// FixedDate serves for a commit that has no other to take its date from.
const FixedDate = "946684800"

// Head returns the commit that is checked out.
func (g Git) Head(ctx context.Context) (Commit, error) {
	out, err := g.Text(ctx, "rev-list", "--ignore-missing", "--max-count=1", "--format=%T %ct", "HEAD", "--")
	if fields := strings.Fields(out); len(fields) == 4 {
		return Commit{ID: fields[1], Tree: fields[2], Date: fields[3]}, err
	}
	if Exited(err, 129) { // an old git takes a missing HEAD for a lack of arguments
		err = nil
	}
	return Commit{Date: FixedDate}, err
}

// Read returns a commit and its message.
func (g Git) Read(ctx context.Context, id string) (Commit, string, error) {
	out, err := g.Text(ctx, "rev-list", "--max-count=1", "--format=%T%n%ct%n%B", id, "--")
	lines := strings.SplitN(out, "\n", 4)
	if len(lines) < 4 {
		return Commit{}, "", cmp.Or(err, errors.New("git cannot read the commit "+id))
	}
	return Commit{ID: id, Tree: lines[1], Date: lines[2]}, strings.TrimSpace(lines[3]), err
}

// CommitTree makes a commit on parent, which may be empty, and moves no ref.
func (g Git) CommitTree(ctx context.Context, tree, parent, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.Feed(ctx, message+"\n", args...)
}

// Freeze returns a commit of tree on head, or head itself if that has the
// tree. The same tree on the same head always gives the same commit.
func (g Git) Freeze(ctx context.Context, head Commit, tree, message string) (string, error) {
	if tree == head.Tree {
		return head.ID, nil
	}
	date := "@" + head.Date + " +0000"
	return g.Env("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).CommitTree(ctx, tree, head.ID, message)
}

// Entry is one path that differs between two trees.
type Entry struct {
	Path, Mode, ID string
	// Status is A, D, M or T.
	Status string

	oldMode, oldID string
}

// ModeSubmodule is the mode of an entry that names another repository's commit.
const ModeSubmodule = "160000"

// compareArgs make git print what readEntries reads.
var compareArgs = []string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"}

// Compare lists what differs between two trees. Mode and ID are those in to.
func (g Git) Compare(ctx context.Context, from, to string) ([]Entry, error) {
	fields, err := g.List(ctx, slices.Concat(compareArgs, []string{from, to, "--"})...)
	entries, _ := readEntries(fields)
	return entries, err
}

// CompareEach is Compare for each commit in from and its counterpart in to, with one run of git.
func (g Git) CompareEach(ctx context.Context, from, to []string) ([][]Entry, error) {
	var pairs strings.Builder
	for i := range to {
		pairs.WriteString(to[i] + " " + from[i] + "\n")
	}
	out, err := g.Feed(ctx, pairs.String(), slices.Concat(compareArgs, []string{"--stdin", "--always"})...)
	if err != nil {
		return nil, err
	}
	fields, changes := strings.Split(out, "\x00"), make([][]Entry, len(to))
	for i, commit := range to {
		if len(fields) == 0 || fields[0] != commit {
			return nil, errors.New("git diff-tree has not compared the commit " + commit)
		}
		changes[i], fields = readEntries(fields[1:])
	}
	return changes, nil
}

// readEntries reads fields up to the first that begins no entry.
func readEntries(fields []string) (entries []Entry, rest []string) {
	for ; len(fields) >= 2 && strings.HasPrefix(fields[0], ":"); fields = fields[2:] {
		if parts := strings.Fields(fields[0]); len(parts) == 5 {
			entries = append(entries, Entry{
				Path: fields[1], Mode: parts[1], ID: parts[3], Status: parts[4], oldMode: parts[0][1:], oldID: parts[2],
			})
		}
	}
	return entries, fields
}
