package spec

import (
	"fmt"
	"strings"
)

// Error is a fault in a workflow's own text, as opposed to a failure to read it.
type Error struct {
	Path string // empty when the text has no file
	Line int    // one-based; 0 when unknown
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.Path != "" && e.Line > 0:
		return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
	case e.Path != "":
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	case e.Line > 0:
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:offset], "\n")
}
