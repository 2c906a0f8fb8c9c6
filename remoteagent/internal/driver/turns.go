package driver

import (
	"cmp"

	"github.com/packetflow/packetflow/jobs"
)

// MaxTurns is the most replies that a job's model may make.
func MaxTurns(spec jobs.Spec) int { return cmp.Or(max(spec.MaxTurns, 0), jobs.DefaultMaxTurns) }

// OutOfTurns is the error of a job that used all its replies.
func OutOfTurns(spec jobs.Spec) error {
	return jobs.Errorf(jobs.CodeFailed, "the model had not finished at the limit of %d turns; narrow the task, or raise maxTurns", MaxTurns(spec))
}
