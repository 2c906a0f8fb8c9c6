package loop

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
)

// purse is the jobs.Meter of a job that calls its model itself. It journals
// each request's usage, and holds the job to its allowance.
type purse struct {
	journal *driver.Journal
	// left is nil if the run's cost has no cap.
	left *jobs.Allowance
}

func newPurse(journal *driver.Journal, allowance *jobs.Allowance) purse {
	if allowance != nil {
		allowance = new(*allowance)
	}
	return purse{journal: journal, left: allowance}
}

// Admit implements jobs.Meter.
func (p purse) Admit() error {
	if p.left != nil && p.left.Amount <= 0 {
		return jobs.Errorf(jobs.CodeMaxCost, "the job has spent its allowance")
	}
	return nil
}

// Charge implements jobs.Meter.
func (p purse) Charge(used jobs.Usage) {
	p.journal.Count(used)
	if p.left == nil {
		return
	}
	cost, known := p.left.Price.Of(used)
	p.left.Amount -= cost
	if !known {
		p.left.Amount = 0 // the controller decides whether it goes on
	}
}

// callModel makes a turn from this computer, and asks for more money whenever the allowance runs out.
func (l *loop) callModel(ctx context.Context, turn jobs.Turn) (answer jobs.Answer, err error) {
	turn.Meter = l.purse
	for {
		if l.purse.Admit() != nil {
			more, err := l.task.Ask(ctx, jobs.Question{Kind: jobs.AskAllowance})
			if err != nil {
				return jobs.Answer{}, err
			}
			l.purse.left.Amount = more.Allowance
		}
		if l.spec.Compact {
			answer, _, err = l.client.Compact(ctx, turn, l.spec.Prompt)
		} else {
			answer, _, err = l.client.Next(ctx, turn)
		}
		if jobs.CodeOf(err) != jobs.CodeMaxCost || l.purse.Admit() == nil {
			break
		}
	}
	if l.purse.left != nil && answer.Message != nil && slices.ContainsFunc(answer.Message.Calls, l.isAsked) {
		l.purse.left.Amount = 0 // given up, since a subagent that the call starts may be waiting for that money
	}
	return answer, err
}

func (l *loop) isAsked(call jobs.ToolCall) bool {
	return slices.ContainsFunc(l.spec.AskedTools, func(tool jobs.Tool) bool { return tool.Name == call.Name })
}
