package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// maxMissed bounds the paths that are looked at for one failure.
const maxMissed = 64

// complaints are how programs say that a file is not there, in lower case.
var complaints = []string{
	"no such file", "enoent", "not found", "notfound", "not exist", "n't exist", "cannot find", "not find", "can't cd", "can't open",
}

// Missed finds a path that a failed command's output complains of, and that the
// worktree or synced copy at dir lacks because git ignores it.
func (m *Manager) Missed(ctx context.Context, dir, output string) (found jobs.Obstacle) {
	t := m.treeAt(dir)
	if t == nil {
		return found
	}
	var asked strings.Builder
	for _, path := range missedPaths(t.Dir(), output) {
		// Git cannot tell whether what is missing would be a folder, so it is asked about both.
		name := "./" + filepath.Join(t.Prefix, path)
		asked.WriteString(name + "\x00" + name + "/\x00")
	}
	if asked.Len() == 0 {
		return found
	}
	// It exits with 1 if none is ignored. After any other fault there is just no hint.
	ignored, _ := m.repo(t).Env("GIT_LITERAL_PATHSPECS=0").Feed(ctx, asked.String(), "check-ignore", "--stdin", "-z")
	for name := range strings.SplitSeq(ignored, "\x00") {
		path, inside := within(t.Dir(), filepath.Join(t.Top, name))
		if name == "" || !inside {
			continue
		}
		if slices.ContainsFunc(t.Sources, func(top string) bool { return exists(filepath.Join(top, name)) }) {
			return jobs.Obstacle{Ignored: firstLacking(t.Dir(), path)}
		}
		if found.Ignored == "" {
			found = jobs.Obstacle{Ignored: firstLacking(t.Dir(), path), Absent: true}
		}
	}
	return found
}

// missedPaths lists what output may say is missing from dir, and really is, from the last complaint back.
func missedPaths(dir, output string) (paths []string) {
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		lower := strings.ToLower(line)
		if !slices.ContainsFunc(complaints, func(words string) bool { return strings.Contains(lower, words) }) {
			continue
		}
		for _, path := range pathsIn(line) {
			if own, inside := within(dir, path); inside {
				path = own
			}
			// Tests may run in a folder further down.
			path = filepath.Clean(path)
			for strings.HasPrefix(path, "../") {
				path = path[len("../"):]
			}
			if len(paths) < maxMissed && filepath.IsLocal(path) && !exists(filepath.Join(dir, path)) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// pathsIn picks the words that may be paths: those with a dot or a slash, and those that quotes, a colon or the line's end set off.
func pathsIn(line string) (paths []string) {
	words := strings.Fields(line)
	for i, word := range words {
		path := strings.TrimRight(strings.Trim(word, "'\"`‘’()[],;:"), ".'\"")
		if path != "" && (path != word || strings.ContainsAny(path, "./") || i == len(words)-1) {
			paths = append(paths, path)
		}
	}
	return paths
}

// firstLacking is the start of path that dir does not have, such as data for data/train/a.csv.
func firstLacking(dir, path string) string {
	for parent := filepath.Dir(path); parent != "." && !exists(filepath.Join(dir, parent)); parent = filepath.Dir(parent) {
		path = parent
	}
	return path
}
