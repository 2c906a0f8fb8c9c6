package loop

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// The closing turn of a job that ran out of time may take as long again, within these bounds.
const leastOvertime, mostOvertime = 10 * time.Second, time.Minute

const closing = " No tool call in this reply will be run. Write a short report for the user: what is done, what is not, " +
	"what you have and have not checked, and what should be done next."

// warn tells the model of a limit that is near, unless it is in the middle of an answer.
func (l *loop) warn() {
	if l.cuts.text != "" {
		return
	}
	if warning := l.warner.Warning(l.turns); warning != "" {
		l.tell(warning)
	}
}

func (l *loop) outOfTime() bool { return l.spec.Timeout > 0 && l.task.TimeLeft() == 0 }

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
