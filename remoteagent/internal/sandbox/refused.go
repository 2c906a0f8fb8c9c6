package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// RefusedIn reports whether output complains of a refusal in one of dirs. A
// complaint with no absolute path is taken to be of the working folder.
func RefusedIn(dirs []string, output string) bool {
	dirs = slices.Concat(dirs, resolve(dirs))
	for line := range strings.SplitSeq(output, "\n") {
		if !isRefusal(line) || strings.Contains(line, "(publickey") {
			continue
		}
		if strings.HasPrefix(line, "/") {
			_, line, _ = strings.Cut(line, ":") // that is the program which complains
		}
		if path := lastPath(line); path == "" || within(path, dirs) {
			return true
		}
	}
	return false
}

// isRefusal reports whether a line of output complains of a refused access to a file.
func isRefusal(line string) bool { return refusal().MatchString(line) && !RefusedSignal(line) }

// lastPath is the last absolute path in a line, or empty if there is none. A
// complaint names the program first, and what that wanted last.
func lastPath(line string) string {
	matches := namedPath().FindAllStringSubmatch(line, -1)
	if matches == nil {
		return ""
	}
	last := matches[len(matches)-1]
	return filepath.Clean(last[1] + last[2])
}
