package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A commit cannot hold all that a job makes: git skips the files that it
// ignores, those that it may not read, some names, and what a filter strips. This
// file finds them without git's word for it, as whatever is on the disk and not in the index.

// largeProduct is the size from which ignored files count as a job's work even
// though it changed tracked files too. Below it they are logs and the like.
const largeProduct = 1 << 20

// Tools fill these again when they are gone: the folders by their name or a
// file that marks them, and the files by their ending.
var (
	cacheFolders = []string{
		"__pycache__", "node_modules", "CMakeFiles", ".cache", ".gradle", ".hypothesis", ".mypy_cache", ".pytest_cache",
		".ruff_cache", ".tox",
	}
	cacheMarks   = []string{"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"}
	cacheEndings = []string{".pyc", ".o", ".class"}
)

// unknownSize is the size of what may not be read.
const unknownSize = -1

// stock is the files on a tree's disk that a job may have made.
type stock struct {
	sizes map[string]int64
	// opened are the paths that their owner could not read until now.
	opened []string
	// installs says that there may be a folder of dependencies.
	installs bool

	tree    *tree
	foreign map[string]bool
	open    bool
}

// takeStock walks t. With open set it gives the owner back the right to read,
// without which git would pass over a file or a folder in silence.
func takeStock(t *tree, open bool) *stock {
	s := &stock{sizes: map[string]int64{}, tree: t, foreign: setOf(t.Foreign), open: open}
	if info, err := os.Lstat(t.Top); err == nil {
		s.visit(".", info, false)
	}
	return s
}

// visit adds a path to the stock. foreign says that a folder above it was linked, copied
// or made by setup. In such a place only what changed after the setup is the job's.
func (s *stock) visit(name string, info fs.FileInfo, foreign bool) {
	foreign = foreign || s.foreign[name]
	switch {
	case info.IsDir():
		s.unlock(name, info)
		s.visitFolder(name, foreign)
	case !info.Mode().IsRegular():
	case foreign && !s.changedSinceSetup(name):
	default:
		s.unlock(name, info)
		if info.Size() > 0 && !slices.Contains(cacheEndings, path.Ext(name)) {
			s.sizes[name] = info.Size()
		}
	}
}

// changedSinceSetup goes by the time of a file's last change of any kind, since
// tar, wget and cp -p date what they write back.
func (s *stock) changedSinceSetup(name string) bool {
	var info unix.Stat_t
	if s.tree.Ready.IsZero() || unix.Lstat(filepath.Join(s.tree.Top, name), &info) != nil {
		return false
	}
	return time.Unix(info.Ctim.Unix()).After(s.tree.Ready)
}

func (s *stock) visitFolder(name string, foreign bool) {
	entries, err := os.ReadDir(filepath.Join(s.tree.Top, name))
	if err != nil {
		s.sizes[name] = unknownSize
		return
	}
	marked := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(cacheMarks, entry.Name()) })
	s.installs = s.installs || marked || slices.Contains(dependencyFolders, path.Base(name))
	if name != "." && (marked || slices.Contains(cacheFolders, path.Base(name))) {
		if s.open && !foreign {
			s.unlockCache(name)
		}
		return
	}
	for _, entry := range entries {
		inner := path.Join(name, entry.Name())
		// Only a repository's own folder is passed over, and not any that has this name.
		if entry.Name() == ".git" && (name == "." || exists(filepath.Join(s.tree.Top, inner, "HEAD"))) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			s.visit(inner, info, foreign)
		} else if os.IsPermission(err) {
			s.sizes[name] = unknownSize
		}
	}
}

// unlockCache opens all of a cache folder. Its files are never missed when they
// are ignored, but if they are not, they belong in the commit like any others.
func (s *stock) unlockCache(name string) {
	_ = filepath.WalkDir(filepath.Join(s.tree.Top, name), func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		info, err := entry.Info()
		if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			s.unlock(strings.TrimPrefix(file, s.tree.Top+"/"), info)
		}
		return nil
	})
}

// unlock lets the owner read a file, or list and enter a folder.
func (s *stock) unlock(name string, info fs.FileInfo) {
	rights := fs.FileMode(0o400)
	if info.IsDir() {
		rights = 0o500
	}
	if !s.open || info.Mode()&rights == rights {
		return
	}
	if err := os.Chmod(filepath.Join(s.tree.Top, name), info.Mode()|rights); err == nil {
		s.opened = append(s.opened, name)
	}
}

// leftOut is the size of each file that is in a tree and in no commit.
type leftOut map[string]int64

// leftOut takes the staged files out of the stock, but for those of which a filter keeps a part out of git.
func (m *Manager) leftOut(ctx context.Context, repo git.Repo, s *stock, staged []string) leftOut {
	left := leftOut(s.sizes)
	if s.tree.Filtering {
		staged = without(staged, m.stripped(ctx, repo, s, staged))
	}
	for len(staged) > 0 {
		name := staged[0]
		staged = staged[1:]
		if left[name] > 0 {
			delete(left, name)
		} else {
			staged = append(staged, m.trackedBelow(ctx, s.tree.Top, name)...)
		}
	}
	return left
}

// stripped lists the staged files in which a job has put something that a git
// filter keeps out of the commit, such as a notebook's outputs. Where git
// cannot tell, that is all that may have been written.
func (m *Manager) stripped(ctx context.Context, repo git.Repo, s *stock, staged []string) []string {
	written := slices.DeleteFunc(slices.Clone(staged), func(name string) bool { return s.sizes[name] <= 0 || !s.changedSinceSetup(name) })
	attributes, err := repo.Attributes(ctx, written, "filter")
	if err != nil {
		return written
	}
	written = slices.DeleteFunc(written, func(name string) bool { return attributes[name] == nil || attributes[name]["filter"] == git.LFS })
	dir, remove, err := m.scratch()
	if err != nil {
		return written
	}
	defer remove()
	checkedOut, _ := repo.Render(ctx, dir, written) // a file that is missing there differs
	return see(repo.Top, written).differing(checkedOut)
}

// trackedBelow lists the files of a repository at name, if there is one. Their
// edits are nestedWork's to report.
func (m *Manager) trackedBelow(ctx context.Context, top, name string) []string {
	dir := filepath.Join(top, name)
	gitDir := filepath.Join(dir, ".git")
	if !exists(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	// If git cannot read it, all of its files are left out.
	nested := git.At(m.env(), git.Layout{Top: dir, GitDir: gitDir, CommonDir: gitDir})
	files, _ := nested.Env("GIT_ALLOW_PROTOCOL=none").List(ctx, "ls-files", "-z") // a lazy fetch would run what its settings name
	return mapNames(files, func(file string) string { return path.Join(name, file) })
}

// isWork reports whether the files are worth keeping. They are if they are large or may
// not be read, or if alone says that the job has made nothing else.
func (l leftOut) isWork(alone bool) bool {
	var total int64
	for _, size := range l {
		if size == unknownSize {
			return true
		}
		total += size
	}
	return total >= largeProduct || alone && total > 0
}

// String names the largest few.
func (l leftOut) String() string {
	list := slices.SortedFunc(maps.Keys(l), func(a, b string) int {
		return cmp.Or(cmp.Compare(uint64(l[b]), uint64(l[a])), cmp.Compare(a, b)) // what may not be read comes first
	})
	return some(mapNames(list, func(name string) string { return shownName(name) + " (" + sizeText(l[name]) + ")" }))
}

func sizeText(size int64) string {
	switch {
	case size == unknownSize:
		return "may not be read"
	case size < 1<<10:
		return fmt.Sprintf("%d B", size)
	case size < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(size)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20))
}
