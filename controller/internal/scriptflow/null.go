package scriptflow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/runner"
)

// nullOnError reports whether a failed agent() gives null, and does not throw. That is the run's setting,
// but a nested script that was written for Claude Code expects null whoever calls it, and a built-in never does.
func (s *script) nullOnError() bool {
	if s.outer != nil && (s.source.ClaudeCompatible() || s.trusted()) {
		return !s.trusted()
	}
	return s.run.Manifest().NullOnError
}

// becameNull counts a failed call that the script is given null for. If its
// branch then trips over that null, it is not counted again.
func (f *flow) becameNull(path string, err error) {
	branch := path[:max(strings.LastIndex(path, "/"), 0)]
	f.mu.Lock()
	f.nulled[branch] = true
	f.mu.Unlock()
	f.run.CountNullBranch()
	f.run.Log(fmt.Sprintf("%s became null: %v", path, err))
}

// Dropped implements runner.Host.
func (s *script) Dropped(path string, err error) {
	path = s.path(path)
	why := err.Error()
	if failed, ok := errors.AsType[*runner.Error](err); ok {
		why = fmt.Sprintf("line %d: %s", failed.Line, failed.Message)
	}
	s.mu.Lock()
	counted := s.nulled[path]
	s.mu.Unlock()
	if !counted {
		s.run.CountNullBranch()
	}
	s.run.Log(path + " became null: " + why)
}
