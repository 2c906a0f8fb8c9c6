package controller

import (
	"context"
	"errors"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/supervisor"
	"github.com/packetflow/packetflow/jobs"
)

// conversations serves the calls that begin a turn, and that open or fork a conversation.
type conversations runs

// say begins a conversation's next turn. Nothing is stored unless it begins.
func (c conversations) say(ctx context.Context, user site.User, req api.Say) (api.Turn, error) {
	if err := checkSaid(req); err != nil {
		return api.Turn{}, err
	}
	turn := api.Turn{Conversation: newConversationID()}
	if req.Conversation != "" {
		rec, err := c.catalog.FindConversation(ctx, user, req.Conversation)
		if err != nil {
			return api.Turn{}, err
		}
		turn.Conversation = rec.ID
	}
	_, err := c.group.Begin(ctx, turn.Conversation, "", func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		var earlier []manifest.Turn
		if claim.Earlier != nil {
			earlier = claim.Earlier.Manifest.Turns
		}
		results, err := c.catalog.Results(ctx, user, earlier, req.Results)
		if err != nil {
			return plan.Plan{}, err
		}
		planned, err := c.planner.Say(ctx, user, claim, req, results)
		if err == nil {
			turn.Job = planned.Manifest.Turns[len(earlier)].Job
		}
		return planned, err
	})
	if errors.Is(err, supervisor.ErrRunning) {
		err = jobs.Errorf(jobs.CodeInvalid,
			"conversation %s is still answering: wait for that, interrupt it, or fork it", turn.Conversation)
	}
	if err != nil {
		return api.Turn{}, err
	}
	return c.catalog.Turn(ctx, user, turn)
}

func newConversationID() string { return activity.NewID(catalog.ConversationPrefix, 8) }

func checkSaid(req api.Say) error {
	switch {
	case req.Compact && req.Conversation == "":
		return jobs.Errorf(jobs.CodeInvalid, "there is nothing to summarise yet: the conversation begins with your first message")
	case !req.Compact && strings.TrimSpace(req.Text) == "":
		return jobs.Errorf(jobs.CodeInvalid, "the message is empty")
	case len(req.Text) > api.MaxSaid:
		return jobs.Errorf(jobs.CodeInvalid,
			"the message is over the limit of %d KiB: save it in the project, and name the file", api.MaxSaid>>10)
	case len(req.Results) > conversation.MaxResults:
		return jobs.Errorf(jobs.CodeInvalid, "a message takes the results of at most %d runs", conversation.MaxResults)
	}
	return nil
}

// open shows a conversation, if it can go on in the user's session.
func (c conversations) open(ctx context.Context, user site.User, name string) (api.Conversation, error) {
	rec, err := c.catalog.FindConversation(ctx, user, name)
	if err != nil {
		return api.Conversation{}, err
	}
	if _, err := c.planner.ConversationSite(user, &rec.Manifest); err != nil {
		return api.Conversation{}, err
	}
	return c.catalog.Conversation(rec)
}

func (c conversations) fork(ctx context.Context, user site.User, name string) (api.Conversation, error) {
	parent, err := c.catalog.FindConversation(ctx, user, name)
	if err != nil {
		return api.Conversation{}, err
	}
	m, err := c.planner.Fork(user, newConversationID(), &parent)
	if err != nil {
		return api.Conversation{}, err
	}
	rec, err := c.group.Add(m)
	if err != nil {
		return api.Conversation{}, err
	}
	return c.catalog.Conversation(rec)
}
