package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// compact starts the turn that summarises the conversation. The results that
// were brought stay for the next message.
func (t *talk) compact(ctx context.Context, controller client.Client, focus string) (api.Turn, error) {
	next := t.pending()
	return controller.Say(ctx, api.Say{Conversation: next.Conversation, Model: next.Model, Text: focus, Compact: true})
}

// Compact implements cli.Session. It is shown as any turn is, so a message that
// is typed meanwhile waits for it.
func (s *screen) Compact(_ context.Context, focus string) error {
	s.post(func() {
		if s.turn != nil {
			s.note(ui.Problem(errors.New("the agent is still answering: use /compact when it is done")))
			return
		}
		s.follow(func(ctx context.Context) (api.Turn, error) { return s.compact(ctx, s.app.Client, focus) })
		s.turn.doing = "summarising"
	})
	return nil
}

// Compact implements cli.Session.
func (l *lines) Compact(ctx context.Context, focus string) error {
	turn, err := l.compact(ctx, l.app.Client, focus)
	if err == nil {
		turn, err = l.follow(turn)
	}
	switch {
	case err != nil:
		return err
	case turn.Status != jobs.Completed:
		return errors.New(cmp.Or(turn.Error, "the turn was "+string(turn.Status)))
	}
	l.app.Out.Print(present.Indent(present.Clean(turn.Answer), ""))
	return nil
}
