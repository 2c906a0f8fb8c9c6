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
		if !refusal().MatchString(line) || RefusedSignal(line) || strings.Contains(line, "(publickey") {
			continue
		}
		if strings.HasPrefix(line, "/") {
			_, line, _ = strings.Cut(line, ":") // that is the program which complains
		}
		matches := namedPath().FindAllStringSubmatch(line, -1)
		if matches == nil {
			return true
		}
		last := matches[len(matches)-1]
		if within(filepath.Clean(last[1]+last[2]), dirs) {
			return true
		}
	}
	return false
}
