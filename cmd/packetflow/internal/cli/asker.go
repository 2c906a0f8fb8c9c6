package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// asker puts what a followed run waits for to the user, one thing at a time:
// a job's request for permission, or a login. The run is watched meanwhile, so
// a question that is settled elsewhere is taken back.
type asker struct {
	*invocation
	// done is closed when the open question ends. It is nil with none open.
	done   chan struct{}
	cancel context.CancelFunc
	// open reports whether a run still waits for the answer.
	open func(api.Run) bool

	asked       map[api.Question]bool
	triedLogins int
}

// maxLogins is how often in a row a login is tried, as ssh does for a password.
const maxLogins = 3

func (a *asker) busy() bool { return a.done != nil }

// next opens the run's next question, if it has one and there is a terminal.
func (a *asker) next(ctx context.Context, run api.Run) {
	if a.Client.Prompt == nil || run.Status != api.Running {
		return
	}
	if run.WaitingOn != api.OnLogin && run.WaitingOn != api.OnLink {
		a.triedLogins = 0
	}
	if run.WaitingOn == api.OnLogin && a.triedLogins < maxLogins {
		a.triedLogins++
		last := a.triedLogins == maxLogins
		// The run waits on the link while it logs in, and that is still this login.
		a.start(ctx, func(run api.Run) bool { return run.Status == api.Running }, func(ctx context.Context) error {
			a.note(present.Line(run.Computer) + " needs a login.")
			err := a.Client.Login(ctx, api.RunRef{Run: run.ID})
			if err == nil {
				a.triedLogins = maxLogins // the run's next state may not have come yet
			} else if last {
				err = fmt.Errorf("%w\nThe run waits; to try again, use `%s`", err, a.typed("workflows attach", run.ID))
			}
			return err
		})
		return
	}
	if a.asked == nil {
		a.asked = map[api.Question]bool{}
	}
	for _, question := range run.Questions {
		if !a.asked[question] && !run.StopRequested {
			a.asked[question] = true
			a.start(ctx, func(run api.Run) bool { return slices.Contains(run.Questions, question) },
				func(ctx context.Context) error { return a.permit(ctx, question) })
			return
		}
	}
}

func (a *asker) start(ctx context.Context, open func(api.Run) bool, ask func(context.Context) error) {
	a.progress.Draw(nil)
	ctx, a.cancel = context.WithCancel(ctx)
	done := make(chan struct{})
	a.done, a.open = done, open
	go func() {
		defer close(done)
		if err := ask(ctx); err != nil && ctx.Err() == nil {
			a.progress.Print(a.Err.Style().Warning(err.Error()))
		}
	}()
}

func (a *asker) permit(ctx context.Context, question api.Question) error {
	allow, err := a.confirm(ctx, present.Request(cmp.Or(question.Label, question.Job), question)+"Allow it?")
	if ctx.Err() != nil {
		a.note("The question is no longer open here.")
		return nil
	}
	// A terminal that gives no answer has not allowed anything.
	return cmp.Or(a.Client.Answer(ctx, api.Answer{Job: question.Job, ID: question.ID, Allow: allow}), err)
}

func (a *asker) dropSettled(run api.Run) {
	if a.busy() && !a.open(run) {
		a.withdraw()
	}
}

// withdraw ends the open question, if any, and waits until the terminal is free.
func (a *asker) withdraw() {
	if a.busy() {
		a.cancel()
		<-a.done
		a.done = nil
	}
}
