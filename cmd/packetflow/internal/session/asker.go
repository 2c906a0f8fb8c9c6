package session

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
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

	// open holds what takes each question back.
	open       map[api.Question]func()
	triedLogin bool
}

// keepUp puts the questions that are new, withdraws those that are gone, and starts a login if the run needs one.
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
	// A login is tried once for each need. While it is tried, the run waits on its link.
	if waiting == api.OnLogin && !a.triedLogin {
		go func() { a.report(a.screen.app.Client.Login(a.ctx, api.RunRef{Run: run})) }()
	}
	a.triedLogin = waiting == api.OnLogin || waiting == api.OnLink && a.triedLogin
}

func (a *asker) ask(question api.Question) {
	if a.open == nil {
		a.open = map[api.Question]func(){}
	}
	if a.turn != nil && a.turn.editsAllowed && present.IsEdit(question) {
		a.open[question] = func() {}
		go a.answer(question, true)
		return
	}
	box := ui.Permission(question.Label, question)
	if a.turn != nil {
		box = ui.Permission("The agent", question)
		box.Escape = "interrupt"
		if present.IsEdit(question) {
			box.Choices = append(box.Choices, ui.Hint{Key: "a", Does: "allow this turn's edits"})
		}
	}
	box.Over = a.screen
	a.open[question] = a.screen.ui.Put(box, func(key *string) {
		switch {
		case key != nil && *key == "a":
			a.allowEdits()
		case key != nil:
			go a.answer(question, *key == "y")
		case a.turn != nil:
			a.screen.interruptTurn()
		}
	})
}

// withdraw takes every question back.
func (a *asker) withdraw() { a.keepUp("", "", nil) }

// allowEdits also answers the questions about edits that are open already.
func (a *asker) allowEdits() {
	a.turn.editsAllowed = true
	for question, withdraw := range a.open {
		if present.IsEdit(question) {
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
