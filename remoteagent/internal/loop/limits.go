package loop

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
)

const (
	// A model is warned when a fifth of a limit is left. Of turns that is at least 2 and at most 20.
	warnShare               = 5
	leastWarned, mostWarned = 2, 20
	// The closing turn of a job that ran out of time may take as long again, within these bounds.
	leastOvertime, mostOvertime = 10 * time.Second, time.Minute
)

const (
	// An answer completes the job, so a model that is warned must not give one for unfinished work.
	wrapUp = " If you can finish in that, do so and give your answer. If you cannot, do what matters most, keep the files " +
		"in a state that work can go on from, and give no answer yet: at the limit you will be asked for a report."
	closing = " No tool call in this reply will be run. Write a short report for the user: what is done, what is not, " +
		"what you have and have not checked, and what should be done next."
)

// limits is what a model has been told of its job's limits.
type limits struct {
	warnedOfTurns, warnedOfTime bool
	// timeLeft is as it was before the last turn.
	timeLeft time.Duration
}

// warn tells the model, once for each limit, that it is near. The system prompt
// has the limits, so the first turn needs no warning.
func (l *loop) warn() {
	timeLeft := l.task.TimeLeft()
	lastTurn := l.limits.timeLeft - timeLeft
	l.limits.timeLeft = timeLeft
	// In the middle of an answer, the model is asked only for the rest of it.
	if l.turns == 0 || l.cuts.text != "" {
		return
	}
	most := driver.MaxTurns(l.spec)
	if left := most - l.turns; !l.limits.warnedOfTurns && left <= min(max(most/warnShare, leastWarned), mostWarned) {
		l.limits.warnedOfTurns = true
		l.tell("You have " + driver.Count(left, "turn") + " left for this request, counting your next reply and your answer." + wrapUp)
	}
	// With slow turns, the next might pass both the warning and the limit.
	if !l.limits.warnedOfTime && timeLeft > 0 && timeLeft <= max(l.spec.Timeout/warnShare, 2*lastTurn) {
		l.limits.warnedOfTime = true
		l.tell("You have " + driver.Duration(timeLeft) + " left for this request." + wrapUp)
	}
}

func (l *loop) outOfTime() bool { return l.spec.Timeout > 0 && l.task.TimeLeft() == 0 }

func (l *loop) closeOnTurns(ctx context.Context) {
	l.close(ctx, "You have used all your turns for this request.")
}

// closeOnTime gives the closing turn a little time of its own. A model that has
// not replied at all has nothing to report.
func (l *loop) closeOnTime() {
	if l.turns > 0 {
		ctx := l.task.Overtime(min(max(l.spec.Timeout, leastOvertime), mostOvertime))
		l.close(ctx, "The time for this request is up, and any call that was running was stopped.")
	}
}

// close gives a model that has not finished one more reply, to report in. The
// job has failed already, so that reply's own failure is only noted.
func (l *loop) close(ctx context.Context, why string) {
	if ctx.Err() != nil {
		return
	}
	l.tell(why + closing)
	reply, err := l.reply(ctx)
	switch {
	case jobs.CodeOf(err) == jobs.CodeCancelled:
	case err != nil:
		l.notice("the model gave no closing report: " + err.Error())
	case !isEmpty(reply):
		l.say(reply)
		l.refuse(reply.Calls, "This call was not run, because the job had reached its limit.")
	}
	if !isBlank(reply.Text) {
		l.report = reply.Text
	}
	// An answer that was still being written is worth as much as the report.
	if l.report != "" && l.cuts.text != "" {
		l.report = l.cuts.text + "\n\n" + l.report
	}
}
