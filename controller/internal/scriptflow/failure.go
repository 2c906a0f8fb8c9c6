package scriptflow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/runner"
)

// The kinds of pause that a script's calls can cause. The runner and the activity core have kinds of their own.
const (
	kindInvalid = "invalid_call"
	kindPolicy  = "policy"
	kindConfig  = "configuration"
	kindLimit   = "agent_limit"
	kindTimeout = "timeout"
	kindNotSent = "not_sent"
)

// The kinds of failure that a script can end with.
const (
	kindBaseline = "baseline"
	kindMarked   = "marked_failed"
)

// refusal is a fault in a call, of one of the kinds above.
type refusal struct {
	kind string
	error
}

func refusef(kind, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

// fatal ends the script with err, which it can neither catch nor turn into
// null. A refusal pauses the run at the call's line.
func (s *script) fatal(function string, call runner.Call, err error) error {
	if refused, ok := errors.AsType[refusal](err); ok {
		err = pauseOn(&runner.Error{
			Kind: runner.Kind(refused.kind), Message: function + "(): " + err.Error(), Path: Script(s.source, nil).Path, Line: call.Line,
		})
	}
	return runner.Fatal(err)
}

// pauseOn makes a script's own failure a pause, since an edit can mend it.
func pauseOn(err error) error {
	if failed, ok := errors.AsType[*runner.Error](err); ok {
		failure := api.Failure{Kind: string(failed.Kind), Message: failed.Error(), Line: failed.Line, Stack: failed.Stack}
		return &activity.Pause{Failure: failure}
	}
	return err
}

// maxFailures bounds the reasons of markFailed(), together.
const maxFailures = 32 << 10

// MarkFailed implements runner.Host.
func (s *script) MarkFailed(reason string) {
	const most = 100
	if len(s.failures) < most {
		s.failures = append(s.failures, reason)
	}
}

// isMarked reports whether a script has failed by markFailed(). Its result then tells more.
func isMarked(err error) bool {
	failure, ok := errors.AsType[*api.Failure](err)
	return ok && failure.Kind == kindMarked
}

// endsRun reports whether a nested workflow's error is not its caller's to catch.
func endsRun(err error) bool {
	if failed, ok := errors.AsType[*runner.Error](err); ok {
		return slices.Contains([]runner.Kind{runner.KindCPU, runner.KindMemory, runner.KindCrashed}, failed.Kind)
	}
	return errors.As(err, new(*activity.Pause)) || errors.As(err, new(refusal))
}
