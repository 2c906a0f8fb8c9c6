package spec

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/packetflow/packetflow/internal/lazy"
)

// Bounds on the patterns of one job's outputs: their number, and the bytes of each.
const (
	maxOutputPatterns = 100
	maxOutputPattern  = 1 << 10
)

// windowsPath finds a backslash that was meant to part two folders, and would make a pattern miss.
var windowsPath = lazy.Regexp(`\\[\pL\pN_*]`)

// CheckOutputs says what is wrong with the patterns that name a write job's outputs, if anything is.
func CheckOutputs(patterns []string) error {
	if len(patterns) > maxOutputPatterns {
		return fmt.Errorf("outputs has %d patterns, over the limit of %d", len(patterns), maxOutputPatterns)
	}
	for _, pattern := range patterns {
		if fault := patternFault(pattern); fault != "" {
			return fmt.Errorf("the pattern %.80q in outputs %s", pattern, fault)
		}
	}
	return nil
}

func patternFault(pattern string) string {
	switch {
	case len(pattern) > maxOutputPattern:
		return fmt.Sprintf("is over the limit of %d bytes", maxOutputPattern)
	case path.Clean(strings.TrimSpace(pattern)) == ".":
		return `names no file; write one such as "runs/**"`
	case strings.HasPrefix(pattern, "$"):
		return "has a variable, and none is expanded; what is written to $PACKETFLOW_OUT needs no pattern"
	case strings.Contains(pattern, "{{"):
		return "is not a template; each job has its own worktree, so * can stand for the part that varies"
	case strings.HasPrefix(pattern, "!"):
		return "begins with !, and a pattern cannot leave files out; name those that you want"
	case path.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") || slices.Contains(strings.Split(pattern, "/"), ".."):
		return "leads out of the job's folder; make it relative to that"
	case windowsPath().MatchString(pattern):
		return `has a \ between folders; write /`
	case !doublestar.ValidatePattern(pattern):
		return "is malformed; close or escape each [ and {"
	}
	return ""
}

// outputs reads a step's outputs.
func outputs(t table, writes bool) []string {
	patterns := t.texts("outputs")
	if len(patterns) > 0 && !writes {
		t.fail("outputs", "a read-only step makes no file in the project; add allow_write = true, or have it write to $PACKETFLOW_OUT")
	}
	if err := CheckOutputs(patterns); err != nil {
		t.fail("outputs", "%v", err)
	}
	return patterns
}
