package controller

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/authoring"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// authoringName names the built-in that writes scripts. It has no file, so no
// lookup finds it, and only create starts it.
const authoringName = "create"

func authoringDefinition() definition {
	source := spec.Source{Name: authoringName, Scope: spec.ScopeBuiltin, Kind: spec.KindScript}
	return definition{Source: source, title: authoringName, meta: &spec.Meta{Name: authoringName, Description: "Write a workflow script"}}
}

func isAuthoring(source spec.Source) bool {
	return source.Scope == spec.ScopeBuiltin && source.Name == authoringName
}

// create starts a run in which an agent writes a script.
func (c *controller) create(ctx context.Context, peer *rpc.Peer, req api.Create) (api.Run, error) {
	s, err := c.site(peer, "")
	if err != nil {
		return api.Run{}, err
	}
	request := authoring.Request{Task: req.Task, Dir: s.project, Name: req.Name, Overwrite: req.Overwrite}
	if req.User {
		request.Dir = s.env.Get("HOME")
	}
	switch {
	case request.Dir == "":
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid, "--user saves in your home folder, and HOME is not set")
	case s.inherited && !req.User:
		return api.Run{}, jobs.Errorf(jobs.CodeInvalid,
			"scripts are saved on this machine, whose project a session on %s does not use: add --user to save it in your home folder", s.computer.Name)
	}
	if err := request.Check(); err != nil {
		return api.Run{}, err
	}
	args, err := json.Marshal(request)
	if err != nil {
		return api.Run{}, err
	}
	def := authoringDefinition()
	rec, err := c.newRun(peer, s, def, api.Start{ID: activity.NewID("wf_", 8), Args: args, Model: req.Model})
	if err != nil {
		return api.Run{}, err
	}
	defer s.link.Hold()()
	if err := c.prepareNow(ctx, s, def, &rec, sync.OnceValues(func() (survey, error) { return c.survey(ctx, s) })); err != nil {
		return api.Run{}, err
	}
	run, err := c.launch(rec, s.cfg, s.env, false)
	if err != nil {
		return api.Run{}, err
	}
	return run.snapshot(), nil
}
