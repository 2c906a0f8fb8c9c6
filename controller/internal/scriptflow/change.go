package scriptflow

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// change is a handle's account of all that its files differ by from the run's base.
type change struct {
	Files    []string `json:"files"`
	Added    int      `json:"added"`
	Removed  int      `json:"removed"`
	Patch    string   `json:"patch"`
	Weakened string   `json:"weakened,omitempty"`
}

// changesFiles is false also where a later edit has undone an earlier one.
func changesFiles(c *jobs.Change) bool { return c != nil && c.Stat != "" }

// describeChange is nil for a job that changed no file.
func describeChange(c *jobs.Change) *change {
	if !changesFiles(c) {
		return nil
	}
	files := pathsIn(c.Preview)
	if c.Files != "" {
		files = strings.Split(strings.TrimSuffix(c.Files, "\x00"), "\x00")
	}
	return &change{
		Files: files, Added: total(c.Stat, insertions()), Removed: total(c.Stat, deletions()), Patch: c.Preview, Weakened: c.Weakened,
	}
}

var (
	insertions = lazy.Regexp(`(\d+) insertions?\(\+\)`)
	deletions  = lazy.Regexp(`(\d+) deletions?\(-\)`)
)

// total reads a count from the last line of a diffstat, which leaves out one that is zero.
func total(stat string, count *regexp.Regexp) (n int) {
	stat = strings.TrimSpace(stat)
	if match := count.FindStringSubmatch(stat[strings.LastIndex(stat, "\n")+1:]); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

// pathsIn lists the files of a git patch, a renamed one by its new name. No
// line of a file can pass for a header, since each has a mark in front.
func pathsIn(patch string) []string {
	paths := []string{}
	for line := range strings.SplitSeq(patch, "\n") {
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			// A name may have spaces, but the two are equally long unless a rename follows.
			paths = append(paths, strings.TrimPrefix(unquote(names[min(len(names)/2+1, len(names)):]), "b/"))
		} else if name, ok := strings.CutPrefix(line, "rename to "); ok && len(paths) > 0 {
			paths[len(paths)-1] = unquote(name)
		}
	}
	return slices.Compact(paths) // a file that becomes a link has two headers
}

// unquote undoes the quotes and escapes that git gives an unusual name.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
