package driver

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const (
	// A model is warned when a fifth of a limit is left. Of turns that is at least 2 and at most 20.
	warnShare               = 5
	leastWarned, mostWarned = 2, 20

	// unfinished is the last line of an answer that must not complete its job.
	unfinished = "THE TASK IS UNFINISHED"
	wrapUp     = " If you can finish in that, do so and give your whole answer. If you cannot, do what matters most, and leave the files " +
		"in a state that work can go on from. Then report what is done and what is not, with `" + unfinished + "` as the last line."
)

var errUnfinished = errors.New("the model says that it could not finish within its turns or its time")

func saysUnfinished(answer string) bool {
	return strings.HasSuffix(strings.TrimRight(answer, " \t\r\n.*_`"), unfinished)
}

// MaxTurns is the most replies that a job's model may make.
func MaxTurns(spec jobs.Spec) int { return cmp.Or(max(spec.MaxTurns, 0), jobs.DefaultMaxTurns) }

// OutOfTurns is the error of a job that used all its replies.
func OutOfTurns(spec jobs.Spec) error {
	return jobs.Errorf(jobs.CodeFailed, "the model had not finished at the limit of %d turns; narrow the task, or raise %s",
		MaxTurns(spec), cmp.Or(spec.TurnsSetting, "max_turns under [limits] in config.toml"))
}

// aboutLimits tells a model of its job's limits.
func aboutLimits(spec jobs.Spec) string {
	text := "You have at most " + count(MaxTurns(spec), "turn") + " for this request. A turn is one reply, with any number of tool calls."
	if spec.Timeout > 0 {
		text += " You have " + duration(spec.Timeout) + ", which includes the time that your commands take."
	}
	if spec.Driver == jobs.DriverACP { // no warning can reach it
		text += wrapUp
	}
	return text
}

// Warner tells a job's model, once for each limit, that it is near, and again before its last turn.
type Warner struct {
	Task task.Task

	// ofTurns and ofTime say that the warning of that limit was given.
	ofTurns, ofTime bool
	// ever says that any warning was given. Renew does not clear it.
	ever bool
	// spent is how much of the time limit had gone at the last look.
	spent time.Duration
}

// Warning is what to tell the model after so many turns. It is empty if nothing is due.
func (w *Warner) Warning(turns int) string {
	spec, timeLeft := w.Task.Spec(), w.Task.TimeLeft()
	lastTurn := spec.Timeout - timeLeft - w.spent
	w.spent += lastTurn
	most := MaxTurns(spec)
	turnsLeft := most - turns
	if turns == 0 || turnsLeft < 1 { // the system prompt has the limits
		return ""
	}
	var left []string
	fewTurns := turnsLeft <= min(max(most/warnShare, leastWarned), mostWarned)
	if turnsLeft == 1 || fewTurns && !w.ofTurns {
		w.ofTurns = true
		left = append(left, "You have "+count(turnsLeft, "turn")+" left for this request, counting your next reply and your answer.")
	}
	// With slow turns, the next might pass both the warning and the limit.
	if !w.ofTime && timeLeft > 0 && timeLeft <= max(spec.Timeout/warnShare, 2*lastTurn) {
		w.ofTime = true
		left = append(left, "You have "+duration(timeLeft)+" left for this request.")
	}
	if left == nil {
		return ""
	}
	w.ever = true
	return strings.Join(left, " ") + wrapUp
}

// Renew has the warnings given again, since a summary may not have kept them.
func (w *Warner) Renew() { w.ofTurns, w.ofTime = false, false }

// Ended tells the user if a job that has completed, with a nil err, did so in a hurry.
func (w *Warner) Ended(err error) {
	if w.ever && err == nil {
		const hurried = "the model answered after a warning that its turns or its time were running out: check that it has finished"
		w.Task.Emit(jobs.Event{Kind: jobs.EventNotice, Text: hurried})
	}
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// duration is a time in words for a model, rounded down.
func duration(d time.Duration) string {
	if d >= 5*time.Minute {
		return count(int(d.Minutes()), "minute")
	}
	return count(max(int(d.Seconds()), 1), "second")
}
