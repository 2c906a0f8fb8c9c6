package client

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// Say starts a turn, which goes on without the client. The first one connects
// and finds a model, so it may take a while. A busy conversation refuses it.
func (c *Client) Say(ctx context.Context, say api.Say) (api.Turn, error) {
	return once(ctx, c, rpc.Say, say, nil)
}

// Follow streams a conversation's last turn from its start, through dropped
// links and restarts of the controller, and returns it once it has ended. A
// turn that failed is no error. Calls of update never overlap.
//
// Questions are settled with Answer. They wait only for a client whose Prompt
// is set, and are otherwise denied after the policy's time. Ending ctx only
// stops following.
func (c *Client) Follow(ctx context.Context, turn api.Turn, update func(api.TurnUpdate)) (api.Turn, error) {
	var mu sync.Mutex
	var state api.TurnUpdate
	group, following := errgroup.WithContext(ctx)
	followEvents := sync.OnceFunc(func() {
		group.Go(func() error {
			_, err := c.Logs(following, api.Logs{Job: turn.Job, Follow: true}, func(events []jobs.Event) error {
				mu.Lock()
				defer mu.Unlock()
				news := state
				news.Events = events
				update(news)
				return nil
			})
			return err
		})
	})
	group.Go(func() error {
		told := 0
		_, err := c.Watch(following, api.RunRef{Run: turn.Conversation}, func(run api.Run) {
			if slices.ContainsFunc(run.Jobs, func(j api.Job) bool { return j.ID == turn.Job }) {
				followEvents()
			}
			mu.Lock()
			defer mu.Unlock()
			state = api.TurnUpdate{WaitingOn: run.WaitingOn, WaitingDetail: run.WaitingDetail, Questions: run.Questions}
			news := state
			news.Launched, told = run.Launched[min(told, len(run.Launched)):], len(run.Launched)
			update(news)
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return turn, err
	}
	return repeatable(ctx, c, rpc.Turn, api.Turn{Conversation: turn.Conversation, Job: turn.Job})
}

// Interrupt cancels the turn that a conversation is answering, if any, and
// waits for it as Stop does. The runs that it launched go on.
func (c *Client) Interrupt(ctx context.Context, conversation string) error {
	_, err := c.Stop(ctx, api.Stop{RunRef: api.RunRef{Run: conversation}})
	return err
}

// Conversations lists this project's conversations on the session's computer,
// or with All every one. The one that was last spoken in is first.
func (c *Client) Conversations(ctx context.Context, list api.ListRuns) ([]api.Conversation, error) {
	return repeatable(ctx, c, rpc.Conversations, list)
}

// Conversation returns one by id, unique prefix or "last", in order to resume
// it: Say goes on with it, and Follow with its last turn if it is busy. One
// that is on another computer than the session's is refused.
func (c *Client) Conversation(ctx context.Context, name string) (api.Conversation, error) {
	return repeatable(ctx, c, rpc.Conversation, name)
}

// Fork stores a new conversation with the ended turns of the one named, which
// stays as it is. The fork is on the session's computer, wherever that one was.
func (c *Client) Fork(ctx context.Context, name string) (api.Conversation, error) {
	return once(ctx, c, rpc.Fork, name, nil)
}
