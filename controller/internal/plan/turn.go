package plan

import (
	"cmp"
	"context"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Say plans a conversation's next turn, or the first of a new one. results are
// the ended runs that the agent is told of.
func (p *Planner) Say(ctx context.Context, user site.User, claim Claim, req api.Say, results []api.Run) (Plan, error) {
	s, m, err := p.conversation(user, claim)
	if err != nil {
		return Plan{}, err
	}
	d := p.newDraft(ctx, s, claim, m)
	if err := d.define(ctx, p.Kinds.Of(kind.Conversation), kind.Conversation); err != nil {
		return Plan{}, err
	}
	d.m.Title, d.m.Warnings = cmp.Or(m.Title, conversation.Title(req.Text)), m.Warnings
	if err := d.prepareTurn(ctx, req.Model); err != nil {
		return Plan{}, err
	}
	turn := manifest.Turn{Job: activity.NewID("job_", 10), Text: req.Text}
	if req.Compact {
		turn.Compact = true
		turn.Text = strings.TrimSpace("/compact " + req.Text)
		results = nil
	}
	for _, run := range results {
		turn.Results = append(turn.Results, run.ID)
	}
	d.m.Turns = append(d.m.Turns, turn)
	d.m.Prompt = conversation.Prompt(req.Text, results)
	return d.plan(), nil
}

// conversation returns the claimed one, or else a new one, and where it goes on.
func (p *Planner) conversation(user site.User, claim Claim) (*site.Site, manifest.Manifest, error) {
	if claim.Earlier != nil {
		s, err := p.ConversationSite(user, &claim.Earlier.Manifest)
		return s, claim.Earlier.Manifest, err
	}
	s, err := p.Sites.For(user, "")
	if err != nil {
		return nil, manifest.Manifest{}, err
	}
	if s.Root == "" {
		// A synced copy would not do, since a conversation's edits are meant to last.
		s.Root = "~"
		if user.Notice != nil {
			user.Notice(s.Computer.Name + " has no root, so the agent works in your home folder there.")
		}
	}
	m := newManifest(s, claim.ID, api.Interactive)
	m.Definition = manifest.Definition{Kind: kind.Conversation.Kind, Scope: kind.Conversation.Scope}
	return s, m, nil
}

// ConversationSite is where a conversation goes on: the session's computer,
// which must be its own, in the folder that it began in.
func (p *Planner) ConversationSite(user site.User, m *manifest.Manifest) (*site.Site, error) {
	s, err := p.Sites.For(user, "")
	switch own := m.Place.Computer; {
	case err != nil:
		return nil, err
	case s.Computer.Name != own.Name:
		return nil, jobs.Errorf(jobs.CodeInvalid,
			"conversation %s is on %s, and this session on %s: fork it, or resume it in a session there", m.Run, own.Name, s.Computer.Name)
	case !s.Computer.SameIdentity(own):
		return nil, jobs.Errorf(jobs.CodeUnreachable,
			"%s is no longer the computer of conversation %s, since its address, host key or state folder has changed: fork it",
			own.Name, m.Run)
	}
	s.Project, s.Root = m.Place.Project, m.Place.ProjectRoot
	return s, nil
}

// prepareTurn checks the link and the model, and the first time the root.
func (d *draft) prepareTurn(ctx context.Context, model string) error {
	if model == "" && d.m.ModelFrom == chosenModel {
		model = d.m.Model.String()
	}
	if d.m.Settings.DefaultModel != "" {
		d.m.Model = config.Choice{} // the configuration may have changed since the last turn
	}
	if err := d.chooseModel(model); err != nil {
		return err
	}
	if !d.m.Place.Prepared {
		return d.prepare(ctx)
	}
	if err := d.site.Link.Allocate(ctx, d.site.User.Login()); err != nil {
		return err
	}
	return d.settleModels(ctx, d.site.Up())
}

// Fork is the manifest of a new conversation on the session's computer. It
// shares the transcripts of the parent's ended turns, and copies none.
func (p *Planner) Fork(user site.User, id string, parent *store.Run) (manifest.Manifest, error) {
	_, m, err := p.conversation(user, Claim{ID: id})
	m.TaskType, m.Parent = api.Fork, parent.ID
	m.Title, m.Turns = parent.Manifest.Title, parent.Manifest.Turns
	if parent.Status == api.Running {
		m.Turns = m.Turns[:len(m.Turns)-1]
	}
	if parent.Manifest.ModelFrom == chosenModel {
		m.Model, m.ModelFrom = parent.Manifest.Model, chosenModel
	}
	return m, err
}
