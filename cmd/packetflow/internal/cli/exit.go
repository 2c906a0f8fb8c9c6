package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// exitCode is also an error, for a command that has reported its failure itself and has only to exit.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitInvalid     exitCode = 2
	exitUnreachable exitCode = 3
	exitCancelled   exitCode = 130
)

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// exit is the one place where an error is reported and becomes an exit code.
func (c *invocation) exit(err error) int {
	var code exitCode
	if err == nil || errors.As(err, &code) {
		return int(code)
	}
	kind := jobs.CodeOf(err)
	switch {
	case errors.Is(err, errInterrupted) || kind == jobs.CodeCancelled:
		code, kind = exitCancelled, jobs.CodeCancelled
	case kind == jobs.CodeNoKey:
		code, kind = exitInvalid, jobs.CodeInvalid
	case kind == jobs.CodeInvalid || kind == jobs.CodeNotFound:
		code = exitInvalid
	case kind == jobs.CodeUnreachable:
		code = exitUnreachable
	default:
		code = exitFailed
	}
	c.progress.Print(c.Err.Style().Bad("error:") + " " + c.Worded(strings.TrimSpace(present.Clean(err.Error()))) + "\n")
	if c.json {
		_ = c.printJSON(struct {
			Error string    `json:"error"`
			Code  jobs.Code `json:"code"`
		}{err.Error(), kind})
	}
	return int(code)
}

// RunCode is the exit code of a command that followed run to its end.
func RunCode(run api.Run) int {
	code, _ := errors.AsType[exitCode](runExit(run))
	return int(code)
}

// runExit is how a command that followed a run ends.
func runExit(run api.Run) error {
	switch run.Status {
	case api.Failed, api.Paused:
		return exitFailed
	case api.Cancelled:
		return exitCancelled
	}
	return nil
}

func invalid(format string, args ...any) error { return jobs.Errorf(jobs.CodeInvalid, format, args...) }
