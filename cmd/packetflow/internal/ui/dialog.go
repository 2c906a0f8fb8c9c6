package ui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// Question is put to the user in a box at the bottom of the window.
type Question struct {
	// Title must be clean. Body is from anywhere, and is shown in full.
	Title, Body string
	// Choices are the keys that answer. Without them the answer is typed.
	Choices []Hint
	// Escape says what Esc does, if not "cancel".
	Escape string
	Secret bool
	// Diff says that Body's lines are marked as a diff's are.
	Diff bool
	// Over, if set, makes the question wait until that screen is on top. It is then Sudden too.
	Over Screen
	// Sudden says that no key has just asked for the question, so keys that
	// were already on their way must not answer it.
	Sudden bool
}

// YesOrNo are the Choices of a confirmation.
var YesOrNo = []Hint{{"y", "yes"}, {"n", "no"}}

// Typist is a screen that takes text. No question interrupts it in mid-line.
type Typist interface{ Typing() bool }

var errDismissed = errors.New("the question was not answered")

// reflex is how long a user needs to notice a question and stop typing.
const reflex = 400 * time.Millisecond

type dialog struct {
	Question
	ui    *UI
	body  Pager
	field Editor
	// armed is when a sudden question begins to take answers.
	armed  time.Time
	answer func(*string)
}

// Put opens a question, and returns. Unless it is withdrawn, settle then gets a
// choice's key or a line, or nil for Esc.
func (u *UI) Put(question Question, settle func(answer *string)) (withdraw func()) {
	d := &dialog{Question: question, ui: u, answer: settle}
	d.body.AddText(d.Body, func(s present.Style, text string) string {
		if d.Diff {
			return s.Diff(text)
		}
		return present.Visible(text)
	})
	u.dialogs = append(u.dialogs, d)
	return d.remove
}

// Ask is Put for other goroutines, and waits for the answer or the end of ctx.
func (u *UI) Ask(ctx context.Context, question Question) (string, error) {
	answered, withdraw := make(chan *string, 1), func() {}
	u.Post(ctx, func() { withdraw = u.Put(question, func(answer *string) { answered <- answer }) })
	select {
	case answer := <-answered:
		if answer == nil {
			return "", errDismissed
		}
		return *answer, nil
	case <-ctx.Done():
		u.Post(u.ctx, func() { withdraw() })
		return "", context.Cause(ctx)
	}
}

// Prompt is a client.Client's Prompt.
func (u *UI) Prompt(ctx context.Context, prompt api.Prompt) (string, error) {
	question := Question{Title: "Your answer is needed", Body: strings.TrimSpace(present.Clean(prompt.Text)), Secret: prompt.Secret}
	if body, ok := strings.CutSuffix(question.Body, " [y/N]"); ok {
		question.Body, question.Choices = body, YesOrNo
		question.Sudden = true
	}
	return u.Ask(ctx, question)
}

// Permission is a job's request as a Question, whose "y" allows it.
func Permission(asker string, question api.Question) Question {
	return Question{
		Title: present.Fit(present.Line(asker), 40) + " asks " + present.Wants(question),
		Body:  question.Detail, Diff: present.IsEdit(question),
		Choices: []Hint{{"y", "allow"}, {"n", "deny"}}, Escape: "later",
	}
}

func (u *UI) chooseDialog(now time.Time) {
	if typist, ok := u.top().(Typist); u.shown != nil || ok && typist.Typing() {
		return
	}
	for _, d := range u.dialogs {
		if d.Over == nil || d.Over == u.top() {
			u.shown = d
			if d.Over != nil || d.Sudden {
				d.armed = now.Add(reflex)
			}
			return
		}
	}
}

func (d *dialog) remove() {
	d.ui.dialogs = slices.DeleteFunc(d.ui.dialogs, func(other *dialog) bool { return other == d })
	if d.ui.shown == d {
		d.ui.shown = nil
	}
}

func (d *dialog) settle(answer *string) {
	d.remove()
	d.answer(answer)
}

func (d *dialog) input(msg tea.Msg) {
	var key string
	if press, ok := msg.(tea.KeyPressMsg); ok {
		key = press.String()
	}
	switch {
	case key == "esc" || key == "ctrl+c":
		d.settle(nil)
	case time.Now().Before(d.armed):
		d.armed = time.Now().Add(reflex)
	case key == "up" || key == "down" || key == "pgup" || key == "pgdown":
		d.body.Key(key)
	case d.Choices != nil:
		if slices.ContainsFunc(d.Choices, func(choice Hint) bool { return choice.Key == key }) {
			d.settle(&key)
		}
	case key == "enter":
		d.settle(new(strings.TrimRight(d.field.Text(), "\n")))
	default:
		d.field.Input(msg)
	}
}

// draw gives the box, and the cursor within it.
func (d *dialog) draw(f *Frame) (lines []string, cursor *tea.Cursor) {
	inner := *f
	inner.Width -= 2
	lines = append([]string{" " + f.Bold(present.Fit(d.Title, inner.Width-2))}, d.body.Lines(inner.Style, max(f.Height*2/3-5, 1))...)
	hints := slices.Clone(d.Choices)
	if d.Choices == nil {
		rows, x, _ := d.field.Lines(inner.Width-4, 1)
		if d.Secret {
			rows[0], x = f.Faint("what you type is not shown"), 0
		}
		cursor = tea.NewCursor(x+4, len(lines)+1)
		hints = []Hint{{"enter", "answer"}}
		lines = append(lines, " › "+rows[0])
	}
	if place := d.body.Place(); place != "" {
		hints = append(hints, Hint{"↑↓", "there is more (" + place + ")"})
	}
	lines = append(lines, inner.Hints(append(hints, Hint{"esc", cmp.Or(d.Escape, "cancel")})...))
	if f.Now.Before(d.armed) {
		lines[len(lines)-1] = " " + f.Spin()
	}
	return Box(lines, f.Width, f.Warn), cursor
}
