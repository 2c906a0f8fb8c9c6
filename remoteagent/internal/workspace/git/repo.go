package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
func (g Git) WithoutLFS() Git { return g.Config(FiltersOff(LFS)...) }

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
