package controller

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// say starts a conversation's next turn. Nothing is stored unless it starts.
func (c *controller) say(ctx context.Context, peer *rpc.Peer, req api.Say) (api.Turn, error) {
	switch {
	case strings.TrimSpace(req.Text) == "":
		return api.Turn{}, jobs.Errorf(jobs.CodeInvalid, "the message is empty")
	case len(req.Text) > api.MaxSaid:
		return api.Turn{}, jobs.Errorf(jobs.CodeInvalid, "the message is over the limit of %d KiB: save it in the project, and name the file", api.MaxSaid>>10)
	case len(req.Results) > conversation.MaxResults:
		return api.Turn{}, jobs.Errorf(jobs.CodeInvalid, "a message takes the results of at most %d runs", conversation.MaxResults)
	}
	rec, s, release, err := c.takeFloor(ctx, peer, req.Conversation)
	if err != nil {
		return api.Turn{}, err
	}
	defer release()
	results, err := c.resultsFor(peer, rec, req.Results)
	if err != nil {
		return api.Turn{}, err
	}
	defer s.link.Hold()()
	if err := c.prepareTurn(ctx, s, &rec, req.Model); err != nil {
		return api.Turn{}, err
	}

	turn := store.Turn{Job: activity.NewID("job_", 10), Text: req.Text}
	for _, run := range results {
		turn.Results = append(turn.Results, run.ID)
	}
	if len(rec.Turns) == 0 {
		rec.Workflow = conversation.Title(req.Text)
	}
	rec.Reopen()
	rec.Target, rec.Turns, rec.Prompt, rec.Launched = s.computer, append(rec.Turns, turn), conversation.Prompt(req.Text, results), nil
	if _, err := c.launch(rec, s.cfg, s.env, false); err != nil {
		return api.Turn{}, err
	}
	return c.describeTurn(rec, len(rec.Turns)-1)
}

// takeFloor returns the conversation named, or a new one. Nobody else can
// start a turn in it until release.
func (c *controller) takeFloor(ctx context.Context, peer *rpc.Peer, name string) (rec store.Run, s *site, release func(), err error) {
	if name == "" {
		if s, err = c.site(peer, ""); err == nil {
			rec, err = newConversation(s)
		}
		return rec, s, func() {}, err
	}
	if rec, err = c.storedConversation(ctx, peer, name); err != nil {
		return rec, nil, nil, err
	}
	id := rec.ID
	busy := jobs.Errorf(jobs.CodeInvalid, "conversation %s is still answering: wait for that, interrupt it, or fork it", id)
	if !c.speaking.claim(id, true) {
		return rec, nil, nil, busy
	}
	release = func() { c.speaking.remove(id) }
	// It is read again, since a turn may have started before the floor was ours.
	if rec, err = c.store.Run(id); err == nil && rec.Status == api.Running {
		err = busy
	} else if err == nil {
		s, err = c.conversationSite(peer, rec)
	}
	if err != nil {
		release()
	}
	return rec, s, release, err
}

// resultsFor returns the runs named, and then those that the agent launched
// and that have ended since it last heard of them.
func (c *controller) resultsFor(peer *rpc.Peer, rec store.Run, names []string) (runs []api.Run, err error) {
	for i, name := range slices.Concat(names, conversation.Awaited(rec.Turns)) {
		var run api.Run
		id, err := c.runID(peer, api.RunRef{Run: name})
		if err == nil {
			run, err = c.view(id)
		}
		switch {
		case err != nil:
			return nil, err
		case !isWorkflow(run.RunSummary):
			return nil, errNotARun(id)
		case run.Status == api.Running && i < len(names):
			return nil, jobs.Errorf(jobs.CodeInvalid, "run %s is still running, so it has no result yet", id)
		case run.Status != api.Running && len(runs) < conversation.MaxResults && !slices.ContainsFunc(runs, func(r api.Run) bool { return r.ID == id }):
			runs = append(runs, run)
		}
	}
	return runs, nil
}

func errNotARun(id string) error {
	return jobs.Errorf(jobs.CodeInvalid, "%s is a conversation, and not a workflow's run: it goes on in an interactive session", id)
}

// prepareTurn checks the link and the model, and the first time the root.
func (c *controller) prepareTurn(ctx context.Context, s *site, rec *store.Run, model string) error {
	if model == "" && rec.ModelFrom == chosenModel {
		model = rec.Model
	}
	if s.cfg.DefaultModel != "" {
		rec.Model = "" // the configuration may have changed since the last turn
	}
	if err := s.chooseModel(rec, model); err != nil {
		return err
	}
	def := conversationDefinition()
	if !rec.Prepared {
		return c.prepareNow(ctx, s, def, rec, sync.OnceValues(func() (survey, error) { return c.survey(ctx, s) }))
	}
	if err := s.link.Allocate(ctx, s.login); err != nil {
		return err
	}
	return c.settleModels(ctx, s, def, rec, s.phase() == placement.PhaseUp)
}
