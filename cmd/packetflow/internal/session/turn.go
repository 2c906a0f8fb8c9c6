package session

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// turn is the agent's answer to one message, while it is under way.
type turn struct {
	// conversation is empty until the turn has started.
	conversation string
	began        time.Time
	// stop ends the following, and nothing else.
	stop       context.CancelFunc
	asker      asker
	transcript ui.Transcript
	briefs     briefs

	doing, holdup             string
	heardUser                 bool
	editsAllowed, interrupted bool
}

// toolLines is how much of each tool's result the conversation shows.
const toolLines = 4

// speak sends the queued messages as one, unless the agent is still answering.
func (s *screen) speak() {
	if s.turn != nil || len(s.queued) == 0 {
		return
	}
	text := strings.Join(s.queued, "\n\n")
	inTurn := s.afterCommands(false)
	s.queued = nil
	s.echo(text)
	s.follow(func(ctx context.Context) (api.Turn, error) {
		inTurn(ctx)
		return s.say(ctx, s.app.Client, text)
	})
}

// follow shows the turn that start gives, which runs on another goroutine.
func (s *screen) follow(start func(context.Context) (api.Turn, error)) {
	ctx, stop := context.WithCancel(s.ctx)
	t := &turn{began: time.Now(), stop: stop, transcript: ui.Transcript{Pager: &s.past, ToolLines: toolLines}}
	t.asker = asker{screen: s, ctx: ctx, turn: t}
	s.turn = t
	go func() {
		started, err := start(ctx)
		if err != nil {
			s.ui.Post(ctx, func() { s.endTurn(api.Turn{}, err) })
			return
		}
		s.ui.Post(ctx, func() { s.started(t, started) })
		ended, err := s.app.Client.Follow(ctx, started, func(update api.TurnUpdate) { s.ui.Post(ctx, func() { s.hear(t, update) }) })
		s.ui.Post(ctx, func() { s.endTurn(ended, err) })
	}()
}

func (s *screen) started(t *turn, started api.Turn) {
	t.conversation = started.Conversation
	s.showResults(started)
}

func (s *screen) showResults(turn api.Turn) {
	if len(turn.Results) > 0 {
		s.past.Add(func(style present.Style) string {
			return style.Faint("  with the result of " + present.Line(strings.Join(turn.Results, ", ")))
		})
	}
}

func (s *screen) hear(t *turn, update api.TurnUpdate) {
	for _, e := range update.Events {
		if m := e.Message; m != nil {
			t.doing = ""
			if len(m.Calls) > 0 {
				t.doing = present.Style{}.Call(m.Calls[0])
			}
			if m.Role == jobs.RoleUser && !t.heardUser {
				t.heardUser = true // it was shown when it was typed
				continue
			}
			e.Message = new(t.briefs.of(*m))
		}
		t.transcript.Add(e)
	}
	for _, id := range update.Launched {
		s.untrack(id) // if it was resumed, the watch that it has may have seen only its earlier end
		s.track(api.Run{RunSummary: api.RunSummary{ID: id}}, true)
	}
	waiting := api.Run{RunSummary: api.RunSummary{Status: api.Running, WaitingOn: update.WaitingOn}, WaitingDetail: update.WaitingDetail}
	t.holdup = s.app.Worded(present.HoldupOnScreen(waiting))
	if !t.interrupted {
		t.asker.keepUp(t.conversation, update.WaitingOn, update.Questions)
	}
}

func (s *screen) endTurn(ended api.Turn, err error) {
	s.dropTurn()
	if err != nil {
		s.note(ui.Problem(err))
	} else {
		s.showEnd(ended)
	}
	if ended.Status == jobs.Completed {
		s.speak()
	} else if len(s.queued) > 0 {
		// What was typed ahead counted on an answer, so it goes back to the prompt.
		s.editor.Set(strings.TrimSpace(strings.Join(append(s.queued, s.editor.Text()), "\n")))
		s.queued = nil
	}
}

func (s *screen) dropTurn() {
	if s.turn != nil {
		s.turn.stop()
		s.turn.asker.withdraw()
		s.turn = nil
	}
}

func (s *screen) showEnd(ended api.Turn) {
	switch ended.Status {
	case jobs.Completed, jobs.Queued, jobs.Running:
	case jobs.Cancelled:
		s.note(func(style present.Style) string { return style.Warn("Interrupted.") })
	default:
		s.note(ui.Problem(failureOf(ended)))
	}
}

// interruptTurn reports whether there was a turn that had not been interrupted.
func (s *screen) interruptTurn() bool {
	t := s.turn
	switch {
	case t == nil || t.interrupted:
		return false
	case t.conversation == "":
		s.endTurn(api.Turn{Status: jobs.Cancelled}, nil)
	default:
		t.interrupted = true
		t.asker.withdraw()
		go func() { t.asker.report(s.app.Client.Interrupt(s.ctx, t.conversation)) }()
	}
	return true
}

// Switch implements cli.Session. A turn that is under way goes on unseen.
func (s *screen) Switch(conversation api.Conversation) {
	s.moveTo(conversation.ID)
	s.post(func() {
		if s.turn != nil && s.turn.conversation != "" {
			s.dropTurn()
		}
		s.show(conversation)
	})
}

// show replays a stored conversation, and follows its last turn if that is busy.
func (s *screen) show(conversation api.Conversation) {
	if conversation.ID == "" {
		s.past.Clear()
		s.past.Add(func(style present.Style) string {
			return "\n" + style.Faint("A new conversation. /sessions lists the earlier ones.")
		})
		return
	}
	for _, turn := range conversation.Turns {
		s.echo(turn.Text)
		if turn.Status.Terminal() {
			s.showResults(turn)
		}
		if turn.Answer != "" {
			s.past.Gap()
			s.past.AddMarkdown(turn.Answer)
		}
		s.showEnd(turn)
	}
	s.note(func(style present.Style) string { return reopened(style, conversation) })
	if conversation.Busy && s.turn == nil {
		s.follow(func(context.Context) (api.Turn, error) { return conversation.Turns[len(conversation.Turns)-1], nil })
	}
}

func (s *screen) turnLines(f *ui.Frame) []string {
	t := s.turn
	if t == nil || f.Covered {
		return nil
	}
	state, hint := cmp.Or(f.Warn(t.holdup), t.doing, "thinking"), f.Hints(ui.Hint{Key: "esc", Does: "interrupt"})
	if t.interrupted {
		state, hint = f.Join("interrupting", f.Warn(t.holdup)), ""
	} else if t.conversation == "" {
		state = "starting"
	}
	lines := []string{f.Ends(" "+f.Spin()+" "+f.Join(f.Faint(present.Elapsed(t.began, time.Time{}, f.Now)), state), hint)}
	if len(s.queued) > 0 {
		lines = append(lines, f.Faint("   next: "+present.Gist(strings.Join(s.queued, " "))))
	}
	return lines
}
