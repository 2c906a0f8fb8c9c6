package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Git may store a file in another form than the user sees, and check it out
// in a third. This file finds where a job's copy would differ for that reason.

// staged is a plain file of a capture.
type staged struct {
	git.Entry
	attributes git.Attributes
	// onDisk is false outside a sparse checkout, and the sizes are then unknown.
	onDisk           bool
	size, storedSize int64
}

func (f staged) filter() string { return f.attributes["filter"] }

// converts reports whether its attributes make a checkout differ from what git stores.
func (f staged) converts() bool {
	return f.attributes["eol"] == "crlf" || f.attributes["ident"] != "" || f.attributes["working-tree-encoding"] != ""
}

// files lists what stage has staged, but for links, submodules and Git LFS
// files. It reads none of them.
func (c *capture) files(ctx context.Context) ([]staged, error) {
	index, err := c.repo.Index(ctx)
	if err != nil {
		return nil, err
	}
	c.tellOfRefused(index)
	var files []staged
	var names []string
	for _, entry := range index {
		c.nested = c.nested || entry.Mode == git.ModeSubmodule
		if entry.IsFile() {
			files = append(files, staged{Entry: entry.Entry})
			names = append(names, entry.Path)
		}
	}
	var attributes map[string]git.Attributes
	err = together(func() (err error) {
		attributes, err = c.repo.Attributes(ctx, names, "filter", "eol", "ident", "working-tree-encoding")
		return err
	}, func() error {
		return c.measure(ctx, files)
	})
	if err != nil {
		return nil, err
	}
	for i := range files {
		files[i].attributes = attributes[files[i].Path]
	}
	return slices.DeleteFunc(files, func(f staged) bool { return f.filter() == git.LFS }), nil
}

// measure fills in the sizes of those files that are on the disk.
func (c *capture) measure(ctx context.Context, files []staged) error {
	var onDisk []git.Entry
	for i, file := range files {
		if info, err := os.Lstat(filepath.Join(c.repo.Top, file.Path)); err == nil && info.Mode().IsRegular() {
			files[i].onDisk = true
			files[i].size = info.Size()
			onDisk = append(onDisk, file.Entry)
		}
	}
	storedSizes, err := c.repo.Sizes(ctx, onDisk)
	if err != nil {
		return err
	}
	for i := range files {
		if files[i].onDisk {
			files[i].storedSize = storedSizes[0]
			storedSizes = storedSizes[1:]
		}
	}
	return nil
}

// pathsWhere lists the paths of the files that match.
func pathsWhere(files []staged, match func(staged) bool) []string {
	var found []string
	for _, file := range files {
		if match(file) {
			found = append(found, file.Path)
		}
	}
	return found
}

// seen has a hash of the user's bytes, by quoted name, for each file that may
// come out of git otherwise.
type seen map[string]string

func see(top string, files []string) seen {
	s := seen{}
	for _, file := range files {
		s[quoteName(file)] = hashOf(filepath.Join(top, file))
	}
	return s
}

// hashOf is empty for anything but a file that can be read.
func hashOf(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

// differing lists the files whose bytes in the checkout at top are not the user's.
func (s seen) differing(top string) []string {
	var files []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if file := unquoteName(name); hashOf(filepath.Join(top, file)) != s[name] {
			files = append(files, file)
		}
	}
	return files
}

func tellOfDiffering(files []string, notice func(string)) {
	if len(files) > 0 {
		notice("jobs get these files as git checks them out, which is not as you have them: " + someFiles(files) +
			". Line endings, a git filter or a sparse checkout make the difference")
	}
}

// seenInRoot hashes the files that git may check out differently in a worktree of this repository.
func (c *capture) seenInRoot(files []staged) seen {
	crlf := c.settings.Is("core.autocrlf", true) || c.settings["core.eol"] == "crlf"
	var outside map[string]bool
	if c.settings.Is("core.sparsecheckout", true) {
		outside = setOf(c.added)
	}
	return see(c.repo.Top, pathsWhere(files, func(f staged) bool {
		return f.onDisk && (crlf || outside[f.Path] || f.converts() || f.size != f.storedSize || c.settings.HasFilter(f.filter()))
	}))
}

// seenElsewhere hashes the files that a synced copy will convert. That copy has only the project's
// own attributes. A file that is converted here for another reason is sure to differ, and is told of at once.
func (c *capture) seenElsewhere(files []staged, sent jobs.Filters) seen {
	settled := setOf(mapNames(slices.Concat(sent.Stored, sent.Verbatim), unquoteName))
	files = slices.DeleteFunc(slices.Clone(files), func(f staged) bool { return !f.onDisk || settled[f.Path] })
	tellOfDiffering(pathsWhere(files, func(f staged) bool { return !f.converts() && f.size != f.storedSize }), c.notice)
	return see(c.repo.Top, pathsWhere(files, staged.converts))
}
