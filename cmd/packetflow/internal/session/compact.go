package session

import (
	"context"
	"errors"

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
func (s *screen) Compact(ctx context.Context, focus string) (api.Turn, error) {
	started := make(chan api.Turn, 1)
	s.post(func() {
		if s.turn != nil {
			s.note(ui.Problem(errors.New("the agent is still answering: use /compact when it is done")))
			close(started)
			return
		}
		s.follow(func(ctx context.Context) (api.Turn, error) {
			turn, err := s.compact(ctx, s.app.Client, focus)
			turn.Answer = "" // the transcript shows it, however soon it comes
			started <- turn
			return turn, err
		})
		s.turn.doing = "summarising"
	})
	select {
	case turn := <-started:
		return turn, nil
	case <-ctx.Done():
		return api.Turn{}, context.Cause(ctx)
	}
}

// Compact implements cli.Session.
func (l *lines) Compact(ctx context.Context, focus string) (api.Turn, error) {
	turn, err := l.compact(ctx, l.app.Client, focus)
	if err == nil {
		turn, err = l.follow(turn)
	}
	if err == nil && turn.Status != jobs.Completed {
		err = failureOf(turn)
	}
	return turn, err
}
