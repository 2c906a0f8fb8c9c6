package driver

import (
	"cmp"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// MaxTurns is the most replies that a job's model may make.
func MaxTurns(spec jobs.Spec) int { return cmp.Or(max(spec.MaxTurns, 0), jobs.DefaultMaxTurns) }

// OutOfTurns is the error of a job that used all its replies.
func OutOfTurns(spec jobs.Spec) error {
	return jobs.Errorf(jobs.CodeFailed, "the model had not finished at the limit of %d turns; narrow the task, or raise %s",
		MaxTurns(spec), cmp.Or(spec.TurnsSetting, "max_turns under [limits] in config.toml"))
}

// allowance tells a model of its job's limits.
func allowance(spec jobs.Spec) string {
	text := "You have at most " + Count(MaxTurns(spec), "turn") + " for this request. A turn is one reply, with any number of tool calls."
	if spec.Timeout > 0 {
		text += " You have " + Duration(spec.Timeout) + ", which includes the time that your commands take."
	}
	return text
}

// Count is a number of things, in words for a model.
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// Duration is a time in words for a model, rounded down.
func Duration(d time.Duration) string {
	if d >= 5*time.Minute {
		return Count(int(d.Minutes()), "minute")
	}
	return Count(max(int(d.Seconds()), 1), "second")
}
