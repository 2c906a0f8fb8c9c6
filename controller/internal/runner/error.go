package runner

import (
	"errors"
	"fmt"

	"github.com/packetflow/packetflow/spec"
)

// Kind says how a script failed. The values are stored and shown.
type Kind string

// The kinds of failure.
const (
	KindSyntax       Kind = "syntax" // refused before the start: size, meta, modules or syntax
	KindException    Kind = "exception"
	KindCPU          Kind = "watchdog_cpu"
	KindMemory       Kind = "watchdog_memory"
	KindNeverSettles Kind = "never_settles"
	KindBadResult    Kind = "bad_result"
	KindCrashed      Kind = "crashed"
)

// Error is the failure of a script. After a watchdog, Line is the last place
// that the engine knows the script passed, which may be just before the loop.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`  // 0 where there is none
	Stack   string `json:"stack,omitempty"` // the script's own frames, innermost first
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message)
	}
	return e.Path + ": " + e.Message
}

func failure(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: clip(fmt.Sprintf(format, args...))}
}

func (e *Error) at(line int) *Error {
	e.Line = line
	return e
}

// refusal is the failure of a script that cannot start because of err.
func refusal(err error) *Error {
	var placed *spec.Error
	if errors.As(err, &placed) {
		return failure(KindSyntax, "%v", placed.Err).at(placed.Line)
	}
	return failure(KindSyntax, "%v", err)
}
