package session

import (
	"context"
	"errors"
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// asker puts what a run or a turn waits for to the user, and takes back a
// question that was settled elsewhere.
type asker struct {
	screen *screen
	ctx    context.Context
	// turn is set for the foreground agent's questions.
	turn *turn

	open     map[api.Question]context.CancelFunc
	loggedIn bool
}

func (a *asker) keepUp(run string, waiting api.Waiting, questions []api.Question) {
	for question, withdraw := range a.open {
		if !slices.Contains(questions, question) {
			withdraw()
			delete(a.open, question)
		}
	}
	for _, question := range questions {
		if a.open[question] == nil {
			a.ask(question)
		}
	}
	// A login is tried once for each need. It passes through waiting on the link.
	if waiting == api.OnLogin && !a.loggedIn {
		go func() { a.report(a.screen.app.Client.Login(a.ctx, api.RunRef{Run: run})) }()
	}
	a.loggedIn = waiting == api.OnLogin || waiting == api.OnLink && a.loggedIn
}

func (a *asker) ask(question api.Question) {
	s := a.screen
	ctx, withdraw := context.WithCancel(a.ctx)
	if a.open == nil {
		a.open = map[api.Question]context.CancelFunc{}
	}
	a.open[question] = withdraw

	box := ui.Permission(question.Label, question)
	if a.turn != nil {
		box = ui.Permission("The agent", question)
		if box.Escape = "interrupt"; question.Action == "write" {
			box.Choices = append(box.Choices, ui.Hint{Key: "a", Does: "allow this turn's edits"})
		}
	}
	box.Over = s
	if a.turn != nil && a.turn.editsAllowed && question.Action == "write" {
		go a.answer(question, true)
		return
	}
	go func() {
		switch key, err := s.ui.Ask(ctx, box); {
		case key == "a":
			s.ui.Post(a.ctx, a.allowEdits)
		case err == nil:
			a.answer(question, key == "y")
		case errors.Is(err, ui.ErrDismissed) && a.turn != nil:
			s.ui.Post(a.ctx, func() { s.interruptTurn() })
		}
	}()
}

// allowEdits also answers the questions about edits that are open already.
func (a *asker) allowEdits() {
	a.turn.editsAllowed = true
	for question, withdraw := range a.open {
		if question.Action == "write" {
			withdraw()
			go a.answer(question, true)
		}
	}
}

func (a *asker) answer(question api.Question, allow bool) {
	err := a.screen.app.Client.Answer(a.ctx, api.Answer{Job: question.Job, ID: question.ID, Allow: allow})
	if jobs.CodeOf(err) != jobs.CodeNotFound {
		a.report(err)
	}
}

func (a *asker) report(err error) {
	if err != nil {
		a.screen.ui.Post(a.ctx, func() { a.screen.note(ui.Problem(err)) })
	}
}
