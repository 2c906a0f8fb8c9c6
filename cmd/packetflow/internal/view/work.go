package view

import (
	"context"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/client"
)

// work is what a key sets going. Its client is its own, and what it returns is shown as news.
type work func(context.Context, *client.Client) (ui.Render, error)

// confirm is do, after the user's yes.
func (v *view) confirm(sure ui.Question, doing string, work work) {
	sure.Choices = ui.YesOrNo
	v.ui.Put(sure, func(answer *string) {
		if answer != nil && *answer == "y" {
			v.do(doing, work)
		}
	})
}

// do runs work in the background, and shows how far it is and then what it says.
func (v *view) do(doing string, work work) {
	v.busy++
	v.news = func(present.Style) string { return doing }
	controller := v.client
	controller.Notice = func(text string) {
		v.ui.Post(v.ctx, func() { v.news = func(present.Style) string { return present.Line(text) } })
	}
	go func() {
		news, err := work(v.ctx, &controller)
		if err != nil {
			news = ui.Problem(err)
		}
		v.ui.Post(v.ctx, func() {
			v.busy--
			v.news = news
		})
	}()
}

// done is the news of work that has ended. It has a tick only if there is no caveat.
func done(text string, caveats ...string) ui.Render {
	return func(s present.Style) string {
		mark := s.Good("✓ ")
		if len(caveats) > 0 {
			mark = s.Warn("! ")
		}
		return mark + present.Line(strings.Join(append([]string{text}, caveats...), "; "))
	}
}

// warn shows why a key has done nothing.
func (v *view) warn(text string) {
	v.news = func(s present.Style) string { return s.Warn("! ") + present.Line(text) }
}
