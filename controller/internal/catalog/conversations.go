package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/view"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Conversations lists those of the session's computer, the latest to be used first.
func (c *Catalog) Conversations(_ context.Context, user site.User, list api.ListRuns) ([]api.Conversation, error) {
	runs, err := c.Store.Recent(scope(user, list.All), 0, func(run store.Summary) bool {
		return !run.IsWorkflow() && (list.All || list.AnyComputer || run.Computer == cmp.Or(user.Computer, placement.LocalName))
	})
	found := make([]api.Conversation, len(runs))
	for i, run := range runs {
		found[i] = view.Conversation(run)
	}
	slices.SortStableFunc(found, func(a, b api.Conversation) int { return b.Updated.Compare(a.Updated) })
	if list.Limit > 0 {
		found = found[:min(len(found), list.Limit)]
	}
	return found, err
}

// FindConversation resolves an id, a unique prefix with or without "cv_", or "last".
func (c *Catalog) FindConversation(ctx context.Context, user site.User, name string) (store.Run, error) {
	if name == "last" {
		latest, err := c.Conversations(ctx, user, api.ListRuns{Limit: 1})
		if err != nil {
			return store.Run{}, err
		}
		if len(latest) == 0 {
			return store.Run{}, jobs.Errorf(jobs.CodeNotFound,
				"this project has no conversation on %s yet", cmp.Or(user.Computer, placement.LocalName))
		}
		name = latest[0].ID
	}
	ids, err := c.Store.MatchRuns(withPrefix(ConversationPrefix, name))
	if err != nil {
		return store.Run{}, err
	}
	id, err := unique("conversation", name, ids, "packetflow jobs list --all")
	if err != nil {
		return store.Run{}, err
	}
	return c.Group.Record(id)
}

// Conversation is one with all its turns.
func (c *Catalog) Conversation(rec store.Run) (api.Conversation, error) {
	whole := view.Conversation(rec.Summary)
	whole.Root, whole.Model = rec.Manifest.Place.Root, rec.Manifest.Model.String()
	for i := range rec.Manifest.Turns {
		turn, err := c.turn(&rec, i)
		if err != nil {
			return whole, err
		}
		whole.Turns = append(whole.Turns, turn)
	}
	return whole, nil
}

// Turn is a turn as it is now. It takes the turn's Conversation and Job.
func (c *Catalog) Turn(_ context.Context, _ site.User, turn api.Turn) (api.Turn, error) {
	rec, err := c.Group.Record(turn.Conversation)
	if err != nil {
		return turn, err
	}
	i := slices.IndexFunc(rec.Manifest.Turns, func(t manifest.Turn) bool { return t.Job == turn.Job })
	if i < 0 {
		return turn, jobs.Errorf(jobs.CodeNotFound, "conversation %s has no turn %s", rec.ID, turn.Job)
	}
	return c.turn(&rec, i)
}

func (c *Catalog) turn(rec *store.Run, i int) (api.Turn, error) {
	job, err := c.Store.Job(rec.Manifest.Turns[i].Job)
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		return view.Turn(rec, i, nil), nil
	}
	return view.Turn(rec, i, &job), err
}

// Results are what a conversation's next turn is told of: the runs named, and then
// those that the agent launched and that have ended since it last heard of them.
func (c *Catalog) Results(ctx context.Context, user site.User, turns []manifest.Turn, names []string) (runs []api.Run, _ error) {
	for i, name := range slices.Concat(names, conversation.Awaited(c.Store, turns)) {
		run, err := c.Show(ctx, user, api.RunRef{Run: name})
		switch {
		case err != nil:
			return nil, err
		case run.TaskType != api.WorkflowParent:
			return nil, kind.ErrNotAWorkflow(run.ID)
		case run.Status == api.Running && i < len(names):
			return nil, jobs.Errorf(jobs.CodeInvalid, "run %s is still running, so it has no result yet", run.ID)
		case run.Status == api.Running || len(runs) == conversation.MaxResults:
		case !slices.ContainsFunc(runs, func(r api.Run) bool { return r.ID == run.ID }):
			runs = append(runs, run)
		}
	}
	return runs, nil
}
