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

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Bounds on the untracked files that are copied unasked. Each counts as a
// block at least, which bounds their number too.
const (
	maxUntrackedFile  = 10 << 20
	maxUntrackedTotal = 100 << 20
	blockSize         = 4 << 10
)

// The names that credentials usually have, and those of their harmless samples.
var (
	credentials = patterns{
		"*.env", ".env.*", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".ssh", ".aws", ".gnupg", ".kube",
		"id_rsa", "id_ecdsa", "id_ed25519", "id_*_sk", "*.pem", "*.key", "*.p12", "*.pfx", "*.tfstate", "*.tfstate.backup",
	}
	samples = patterns{"*.example", "*.sample", "*.template"}
)

// patterns match a path, or a folder above it. As in .gitignore, one with no
// slash matches a name at any depth.
type patterns []string

func (list patterns) match(file string) bool {
	for _, pattern := range list {
		pattern = strings.TrimSuffix(pattern, "/")
		for part := file; part != "."; part = path.Dir(part) {
			name := part
			if !strings.Contains(pattern, "/") {
				name = path.Base(part)
			}
			if matches, _ := path.Match(strings.TrimPrefix(pattern, "/"), name); matches {
				return true
			}
		}
	}
	return false
}

// untracked is a file, a link or another repository that git does not know yet.
type untracked struct {
	path string
	info fs.FileInfo
}

// stageUntracked adds the untracked files, but for the private and the large.
// It judges them by name and size, before any is read.
func (c *capture) stageUntracked(ctx context.Context) error {
	listed, err := c.repo.List(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil || len(listed) == 0 {
		return err
	}
	var files []untracked
	for _, name := range listed {
		name = strings.TrimSuffix(name, "/")
		if info, err := os.Lstat(filepath.Join(c.repo.Top, name)); err == nil {
			files = append(files, untracked{name, info})
		}
	}
	return c.add(ctx, c.withoutLarge(c.withoutPrivate(files)))
}

// splitOff takes out the paths of the files that match.
func splitOff(files []untracked, match func(untracked) bool) (rest []untracked, matched []string) {
	for _, file := range files {
		if match(file) {
			matched = append(matched, file.path)
		} else {
			rest = append(rest, file)
		}
	}
	return rest, matched
}

func (c *capture) withoutPrivate(files []untracked) []untracked {
	files, own := splitOff(files, func(f untracked) bool {
		_, holdsState := within(c.repo.Top, c.state)
		_, inside := within(c.state, filepath.Join(c.repo.Top, f.path))
		return holdsState && inside
	})
	if len(own) > 0 {
		c.notice("packetflow's own files in " + c.state + " are left out")
	}
	for _, kind := range []struct {
		what    string
		private func(path string) bool
	}{
		{"that may hold credentials", func(path string) bool { return c.travels && credentials.match(path) && !samples.match(path) }},
		{"of your home folder", func(path string) bool { return c.inHome(filepath.Join(c.repo.Top, path)) }},
		{"that status.showUntrackedFiles hides", func(string) bool { return c.hidesUntracked() }},
	} {
		var held []string
		files, held = splitOff(files, func(f untracked) bool { return kind.private(f.path) && !c.asked.match(f.path) })
		held = c.notFurnished(held)
		if len(held) > 0 {
			c.notice(fmt.Sprintf("untracked files %s are left out: %s. %s", kind.what, someFiles(held), c.howToSend(held[0])))
		}
	}
	return files
}

// withoutLarge leaves out each large file, and then the largest new folders
// and files until the rest is within the bound.
func (c *capture) withoutLarge(files []untracked) []untracked {
	large := map[string]int64{}
	sizes := map[string]int64{} // of the others, by outermostNew
	var total int64
	known := c.knownFolders()
	for _, file := range files {
		switch size := file.info.Size(); {
		case c.asked.match(file.path):
		case size > maxUntrackedFile:
			large[file.path] = size
		default:
			sizes[outermostNew(file.path, known)] += max(size, blockSize)
			total += max(size, blockSize)
		}
	}
	bulk := map[string]int64{}
	for _, name := range largestFirst(sizes) {
		if total > maxUntrackedTotal {
			bulk[name] = sizes[name]
			total -= sizes[name]
		}
	}
	c.tellOfLarge(large, fmt.Sprintf("untracked files over %d MiB are left out", maxUntrackedFile>>20))
	c.tellOfLarge(bulk, fmt.Sprintf("untracked files come to over %d MiB, so the largest are left out", maxUntrackedTotal>>20))
	files, _ = splitOff(files, func(f untracked) bool {
		return large[f.path] > 0 || bulk[outermostNew(f.path, known)] > 0 && !c.asked.match(f.path)
	})
	return files
}

// knownFolders are those that hold a tracked file, or the folder that the run works in.
func (c *capture) knownFolders() map[string]bool {
	known := map[string]bool{".": true}
	note := func(dir string) {
		for ; !known[dir]; dir = path.Dir(dir) {
			known[dir] = true
		}
	}
	note(cmp.Or(c.repo.Prefix, "."))
	for _, entry := range c.index {
		note(path.Dir(entry.Path))
	}
	return known
}

// outermostNew is what git status shows for an untracked file: itself, or a folder above it.
func outermostNew(file string, known map[string]bool) string {
	for !known[path.Dir(file)] {
		file = path.Dir(file)
	}
	return file
}

func largestFirst(sizes map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
}

func (c *capture) tellOfLarge(sizes map[string]int64, what string) {
	held := c.notFurnished(largestFirst(sizes))
	if len(held) == 0 {
		return
	}
	named := leftOut{}
	for _, name := range held {
		named[name] = sizes[name]
	}
	c.notice(fmt.Sprintf("%s: %s. %s. To let jobs read the computer's own, name it under link in %s",
		what, named, c.howToSend(held[0]), settingsFile))
}

// tellOfLargeAdditions names the large files that a job has added in top. They
// are its work, so they stay in the change.
func tellOfLargeAdditions(top string, change []git.Entry, notice func(string)) {
	sizes := map[string]int64{}
	for _, entry := range change {
		info, err := os.Lstat(filepath.Join(top, entry.Path))
		if err == nil && entry.Status == "A" && info.Size() > maxUntrackedFile {
			sizes[entry.Path] = info.Size()
		}
	}
	if len(sizes) > 0 {
		notice(fmt.Sprintf("the change adds files over %d MiB, which `apply` will bring into your repository: %s",
			maxUntrackedFile>>20, leftOut(sizes)))
	}
}

// notFurnished drops the paths that jobs get by the project's settings.
func (c *capture) notFurnished(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	s, _ := readSettings(c.repo.Dir()) // the run reports a fault when it reads them for itself
	furnished := patterns(mapNames(slices.Concat(s.Link, s.Copy), func(pattern string) string {
		return path.Join("/", literalPattern(c.repo.Prefix), pattern)
	}))
	return slices.DeleteFunc(paths, furnished.match)
}

// add stages files. One that git cannot take costs none of the others.
func (c *capture) add(ctx context.Context, files []untracked) error {
	files, repositories := splitOff(files, func(f untracked) bool { return f.info.IsDir() })
	files, unreadable := splitOff(files, func(f untracked) bool {
		return f.info.Mode().IsRegular() && readable(filepath.Join(c.repo.Top, f.path)) != nil
	})
	if len(unreadable) > 0 {
		c.notice("files that you may not read are left out: " + someFiles(unreadable))
	}
	for _, file := range files {
		c.added = append(c.added, file.path)
	}
	if err := c.repo.Update(ctx, c.added, "--add", "--remove", "--replace"); err != nil {
		return err
	}
	for _, dir := range repositories {
		if err := c.repo.Update(ctx, []string{dir}, "--add", "--replace"); err != nil {
			c.notice(shownName(dir) + " is left out: it is a repository of its own, with no commit yet")
		}
	}
	return ctx.Err()
}

// tellOfRefused names the added files that git would not have in staged.
func (c *capture) tellOfRefused(staged []git.Indexed) {
	refused := setOf(c.added)
	for _, entry := range staged {
		delete(refused, entry.Path)
	}
	maps.DeleteFunc(refused, func(file string, _ bool) bool { return !exists(filepath.Join(c.repo.Top, file)) })
	if len(refused) > 0 {
		c.notice("files whose names git does not allow are left out: " + someFiles(slices.Sorted(maps.Keys(refused))))
	}
}
