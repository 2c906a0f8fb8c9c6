package jobs

import (
	"context"
	"errors"
	"fmt"
)

// Code classes an error, so that nobody has to match on its text.
type Code string

// The codes.
const (
	CodeFailed      Code = "failed"      // anything else
	CodeInvalid     Code = "invalid"     // bad usage, configuration or workflow
	CodeNotFound    Code = "not_found"   // no such file, job or run
	CodeUnreachable Code = "unreachable" // the computer cannot be reached or trusted
	CodeAuth        Code = "auth"        // a provider refused the key or login
	CodeQuota       Code = "quota"       // a provider's quota is spent
	CodeMaxCost     Code = "max_cost"    // the run may spend no more money
	CodeNoKey       Code = "no_key"      // a hand-off is refused, since the computer lacks a key that was not sent
	CodeExit        Code = "exit"        // a shell job's command exited non-zero
	CodeConflict    Code = "conflict"    // the changes of jobs do not merge
	CodeTimeout     Code = "timeout"
	CodeCancelled   Code = "cancelled"
	CodeLost        Code = "lost"
)

// Error is an error that keeps its Code across a socket and in storage.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Snag    Snag   `json:"snag,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf formats an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError gives err's whole message with the code and snag of the first Error
// that it wraps. It is nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	whole := &Error{Code: CodeOf(err), Message: err.Error()}
	if first, ok := errors.AsType[*Error](err); ok {
		whole.Snag = first.Snag
	}
	return whole
}

// CodeOf classes err. It is empty for nil.
func CodeOf(err error) Code {
	var e *Error
	switch {
	case err == nil:
		return ""
	case errors.As(err, &e):
		return e.Code
	case errors.Is(err, context.Canceled):
		return CodeCancelled
	case errors.Is(err, context.DeadlineExceeded):
		return CodeTimeout
	}
	return CodeFailed
}
