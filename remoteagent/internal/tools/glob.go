package tools

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/packetflow/packetflow/jobs"
)

var glob = tool{
	name:        jobs.ToolGlob,
	description: "Find files by name, with a pattern such as **/*.go or src/*.{ts,tsx}. " + ignoredNote,
	parameters: `{"type":"object","properties":{"pattern":{"type":"string"},` +
		`"path":{"type":"string","description":"Folder that the pattern starts from; default: the working folder"},` +
		offsetParameter + `},"required":["pattern"]}`,
	run: typed((*Set).glob),
}

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	Offset  int    `json:"offset"`
}

func (s *Set) glob(ctx context.Context, args globArgs) (string, error) {
	if args.Pattern == "" {
		return "", missing("pattern")
	}
	dir, pattern := cmp.Or(args.Path, "."), path.Clean(args.Pattern)
	if base, rest := doublestar.SplitPattern(pattern); path.IsAbs(base) || strings.HasPrefix(base+"/", "~/") || s.startsAtOutputs(base) {
		dir, pattern = base, rest
	} else if !filepath.IsLocal(base) {
		dir, pattern = path.Join(dir, base), rest
	}
	if err := checkGlob(pattern); err != nil {
		return "", err
	}
	at, err := s.find(dir)
	if err != nil {
		return "", err
	}
	defer at.close()
	if info, err := at.root.Stat(at.name); err != nil {
		return "", explain(dir, err)
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	names, err := s.filesAt(ctx, at)
	if err != nil {
		return "", err
	}
	var found []string
	for _, name := range names {
		if len(found)-maxNames > max(args.Offset, 0) {
			break
		}
		if !doublestar.MatchUnvalidated(pattern, name) {
			continue
		}
		if _, err := at.root.Lstat(filepath.Join(at.name, name)); err == nil {
			found = append(found, s.space.show(filepath.Join(at.real, name)))
		}
	}
	if len(found) == 0 {
		return "No file matches. Only ** crosses folders. " + at.leftOut(), nil
	}
	return page(found, args.Offset, maxNames), nil
}

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("the glob %q is malformed; close or escape each [ and {", pattern)
	}
	return nil
}
