package git

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Entry is one path of an index or a tree, or one that differs between two trees.
type Entry struct {
	Path, Mode, ID string
	// Status is set by a comparison, to A, D, M or T.
	Status string

	oldMode, oldID string
}

// The modes of an entry.
const (
	modeNone       = "000000"
	ModeExecutable = "100755"
	// ModeSubmodule marks an entry that names another repository's commit.
	ModeSubmodule = "160000"
)

// IsFile reports whether the entry is a plain file, which git may convert.
func (e Entry) IsFile() bool { return strings.HasPrefix(e.Mode, "100") }

// Exists is false for the side of a comparison that lacks the path.
func (e Entry) Exists() bool { return e.Mode != "" && e.Mode != modeNone }

// Before returns the entry in the first of the trees that were compared.
func (e Entry) Before() Entry { return Entry{Path: e.Path, Mode: e.oldMode, ID: e.oldID} }

// Stage says which side of a conflict an entry of the index is.
type Stage string

const (
	StageMerged Stage = "0"
	StageBase   Stage = "1"
	StageOurs   Stage = "2"
	StageTheirs Stage = "3"
)

// Indexed is an entry of the index, with the flags that hide its edits from git.
type Indexed struct {
	Entry
	Stage                         Stage
	AssumeUnchanged, SkipWorktree bool
}

// Index lists the index. A path with a conflict is there once for each side.
func (g Git) Index(ctx context.Context) ([]Indexed, error) { return g.listIndex(ctx, "--stage") }

// Unmerged lists only the sides of the index's conflicts.
func (g Git) Unmerged(ctx context.Context) ([]Indexed, error) { return g.listIndex(ctx, "--unmerged") }

func (g Git) listIndex(ctx context.Context, which string) ([]Indexed, error) {
	lines, err := g.List(ctx, "ls-files", "-z", which, "-v")
	entries := make([]Indexed, 0, len(lines))
	for _, line := range lines {
		about, path, _ := strings.Cut(line, "\t")
		if f := strings.Fields(about); len(f) == 4 {
			entries = append(entries, Indexed{
				Entry:           Entry{Path: path, Mode: f[1], ID: f[2]},
				Stage:           Stage(f[3]),
				AssumeUnchanged: f[0] != strings.ToUpper(f[0]),
				SkipWorktree:    strings.EqualFold(f[0], "S"),
			})
		}
	}
	return entries, err
}

// Put sets entries of the index, and removes those that do not exist. Git
// forgets what it knew of their files, and their flags.
func (g Git) Put(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, entry := range entries {
		lines.WriteString(entry.Mode + " " + entry.ID + "\t" + entry.Path + "\x00")
	}
	_, err := g.Feed(ctx, lines.String(), "update-index", "-z", "--index-info")
	return err
}

// Update runs git update-index with options on each of the paths.
func (g Git) Update(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := g.Feed(ctx, nulEnded(paths), slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
	return err
}

// CheckOut writes paths of the index to the disk, by git checkout-index with options.
func (g Git) CheckOut(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := g.Feed(ctx, nulEnded(paths), slices.Concat([]string{"checkout-index"}, options, []string{"-z", "--stdin"})...)
	return err
}

func nulEnded(paths []string) string { return strings.Join(paths, "\x00") + "\x00" }

// Holding returns the repository with a new index in dir, of just these entries.
func (r Repo) Holding(ctx context.Context, dir string, entries []Entry) (Repo, error) {
	r.Git = r.Env("GIT_INDEX_FILE="+filepath.Join(dir, "index-"+rand.Text())).Config("core.sparseCheckout=false", "index.sparse=false")
	return r, r.Put(ctx, entries)
}

// TreeOf returns a tree of just these entries. dir is for a temporary index.
func (r Repo) TreeOf(ctx context.Context, dir string, entries []Entry) (string, error) {
	r, err := r.Holding(ctx, dir, entries)
	if err != nil {
		return "", err
	}
	return r.Text(ctx, "write-tree")
}

// Quarantine returns the repository with its new objects kept in dir, so that
// they take no room in it.
func (r Repo) Quarantine(dir string) (Repo, error) {
	objects := filepath.Join(dir, "objects")
	r.Git = r.Env("GIT_OBJECT_DIRECTORY=" + objects)
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return r, err
	}
	return r, os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(r.CommonDir, "objects")+"\n"), 0o600)
}

// HashFiles returns the ids of files as they are, with no conversion. With
// store it also keeps them as objects.
func (g Git) HashFiles(ctx context.Context, paths []string, store bool) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	args := []string{"hash-object", "--no-filters", "--stdin-paths"}
	if store {
		args = append(args, "-w")
	}
	var lines strings.Builder
	for _, path := range paths {
		lines.WriteString(Quote(path) + "\n")
	}
	out, err := g.Feed(ctx, lines.String(), args...)
	return strings.Fields(out), err
}

// Quote writes a path as git reads one on a line, whatever bytes it holds.
func Quote(path string) string {
	var quoted strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

// Sizes returns the size of each entry's object, or -1 where it is missing.
func (g Git) Sizes(ctx context.Context, entries []Entry) ([]int64, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	var ids strings.Builder
	for _, entry := range entries {
		ids.WriteString(entry.ID + "\n")
	}
	out, err := g.Feed(ctx, ids.String(), "cat-file", "--buffer", "--batch-check=%(objectsize)")
	var sizes []int64
	for line := range strings.SplitSeq(out, "\n") {
		size, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			size = -1
		}
		sizes = append(sizes, size)
	}
	return sizes, err
}
