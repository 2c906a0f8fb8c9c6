package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

const (
	conversationPrefix = "cv_"
	// kindConversation stands where a workflow's run has its language.
	kindConversation spec.Kind = "conversation"
)

func conversationDefinition() definition {
	return definition{Source: spec.Source{Scope: spec.ScopeBuiltin, Kind: kindConversation}}
}

// newConversation is the record of one that has no turn yet.
func newConversation(s *site) (store.Run, error) {
	if s.root == "" {
		return store.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"%s has no root for the agent to work in: give it one with `/workflows run --root DIR ...`, or add it again with --root", s.computer.Name)
	}
	now := time.Now()
	rec := store.Run{Target: s.computer, ProjectRoot: s.root, RemoteSession: s.inherited}
	rec.RunSummary = api.RunSummary{
		ID: activity.NewID(conversationPrefix, 8), Computer: s.computer.Name, Status: api.Completed,
		TaskType: api.Interactive, Project: s.project, Created: now, Ended: now,
	}
	rec.Root, rec.Source = s.root, api.Source{Scope: spec.ScopeBuiltin, Kind: kindConversation}
	return rec, nil
}

func summarizeConversation(run api.RunSummary) api.Conversation {
	return api.Conversation{
		ID: run.ID, Title: run.Workflow, Computer: run.Computer, Parent: run.Parent,
		Busy: run.Status == api.Running, Updated: cmp.Or(run.Ended, time.Now()),
	}
}

func (c *controller) listConversations(_ context.Context, peer *rpc.Peer, list api.ListRuns) ([]api.Conversation, error) {
	runs, err := c.store.Recent(scope(peer, list.All), 0, func(run api.RunSummary) bool {
		return !isWorkflow(run) && (list.All || run.Computer == cmp.Or(peer.Session, placement.LocalName))
	})
	found := make([]api.Conversation, len(runs))
	for i, run := range runs {
		found[i] = summarizeConversation(run)
	}
	slices.SortStableFunc(found, func(a, b api.Conversation) int { return b.Updated.Compare(a.Updated) })
	if list.Limit > 0 {
		found = found[:min(len(found), list.Limit)]
	}
	return found, err
}

// storedConversation resolves an id, a unique prefix with or without "cv_", or "last".
func (c *controller) storedConversation(ctx context.Context, peer *rpc.Peer, name string) (store.Run, error) {
	if name == "last" {
		latest, err := c.listConversations(ctx, peer, api.ListRuns{Limit: 1})
		if err != nil {
			return store.Run{}, err
		}
		if len(latest) == 0 {
			return store.Run{}, jobs.Errorf(jobs.CodeNotFound, "this project has no conversation on %s yet", cmp.Or(peer.Session, placement.LocalName))
		}
		name = latest[0].ID
	}
	ids, err := c.store.MatchRuns(conversationPrefix + strings.TrimPrefix(name, conversationPrefix))
	if err != nil {
		return store.Run{}, err
	}
	id, err := unique("conversation", name, ids, "packetflow jobs list --all")
	if err != nil {
		return store.Run{}, err
	}
	return c.store.Run(id)
}

// conversationSite is where a conversation goes on: the session's computer,
// which must be its own, in the folder that it began in.
func (c *controller) conversationSite(peer *rpc.Peer, rec store.Run) (*site, error) {
	s, err := c.site(peer, "")
	switch {
	case err != nil:
		return nil, err
	case s.computer.Name != rec.Computer:
		return nil, jobs.Errorf(jobs.CodeInvalid, "conversation %s is on %s, and this session on %s: fork it, or resume it in a session there", rec.ID, rec.Computer, s.computer.Name)
	case !s.computer.SameIdentity(rec.Target):
		return nil, jobs.Errorf(jobs.CodeUnreachable,
			"%s is no longer the computer of conversation %s, since its address, host key or state folder has changed: fork it", rec.Computer, rec.ID)
	}
	s.project, s.root = rec.Project, rec.ProjectRoot
	return s, nil
}

func (c *controller) openConversation(ctx context.Context, peer *rpc.Peer, name string) (api.Conversation, error) {
	rec, err := c.storedConversation(ctx, peer, name)
	if err == nil {
		_, err = c.conversationSite(peer, rec)
	}
	if err != nil {
		return api.Conversation{}, err
	}
	return c.describeConversation(rec)
}

func (c *controller) describeConversation(rec store.Run) (view api.Conversation, err error) {
	view = summarizeConversation(rec.RunSummary)
	view.Root, view.Model, view.Turns = rec.Root, rec.Model, make([]api.Turn, len(rec.Turns))
	for i := range rec.Turns {
		if view.Turns[i], err = c.describeTurn(rec, i); err != nil {
			return view, err
		}
	}
	return view, nil
}

func (c *controller) describeTurn(rec store.Run, i int) (api.Turn, error) {
	turn := rec.Turns[i]
	view := api.Turn{Conversation: rec.ID, Job: turn.Job, Text: turn.Text, Results: turn.Results, Launched: turn.Launched}
	stored, err := c.store.Job(turn.Job)
	if jobs.CodeOf(err) != jobs.CodeNotFound {
		job := stored.View()
		view.Status, view.Answer, view.Error, view.Tokens = job.Status, job.Summary, string(job.Error), job.Tokens
		return view, err
	}
	// Its job has not started, or never did.
	view.Status = jobs.Failed
	if i == len(rec.Turns)-1 {
		switch view.Error = string(rec.Error); rec.Status {
		case api.Running:
			view.Status = jobs.Queued
		case api.Cancelled:
			view.Status = jobs.Cancelled
		case api.Completed, api.Failed, api.Paused:
		}
	}
	return view, nil
}

func (c *controller) showTurn(_ context.Context, _ *rpc.Peer, turn api.Turn) (api.Turn, error) {
	rec, err := c.store.Run(turn.Conversation)
	if err != nil {
		return turn, err
	}
	i := slices.IndexFunc(rec.Turns, func(t store.Turn) bool { return t.Job == turn.Job })
	if i < 0 {
		return turn, jobs.Errorf(jobs.CodeNotFound, "conversation %s has no turn %s", rec.ID, turn.Job)
	}
	return c.describeTurn(rec, i)
}

// fork shares the transcripts of the turns that it takes, and copies none.
func (c *controller) fork(ctx context.Context, peer *rpc.Peer, name string) (api.Conversation, error) {
	parent, err := c.storedConversation(ctx, peer, name)
	if err != nil {
		return api.Conversation{}, err
	}
	s, err := c.site(peer, "")
	if err != nil {
		return api.Conversation{}, err
	}
	rec, err := newConversation(s)
	if err != nil {
		return api.Conversation{}, err
	}
	rec.TaskType, rec.Parent, rec.Workflow, rec.Turns = api.Fork, parent.ID, parent.Workflow, parent.Turns
	if parent.Status == api.Running {
		rec.Turns = rec.Turns[:len(rec.Turns)-1]
	}
	if parent.ModelFrom == chosenModel {
		rec.SetModel(parent.Choice, chosenModel)
	}
	var b store.Batch
	b.Run(&rec)
	if err := c.store.Write(&b)(); err != nil {
		return api.Conversation{}, err
	}
	return c.describeConversation(rec)
}
