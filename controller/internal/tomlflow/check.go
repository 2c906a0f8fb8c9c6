package tomlflow

import (
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// ReadCheck is the verdict of a completed shell verifier, so that a script's check reads as a step's does.
func ReadCheck(result jobs.Result) spec.Verdict { return readVerdict(jobs.DriverShell, result) }
