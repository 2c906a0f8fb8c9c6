package controller

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/catalog"
	"github.com/packetflow/packetflow/controller/internal/fetch"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// outputsFolder holds the outputs of each run that is fetched with no folder named.
const outputsFolder = "packetflow-out"

func (c changes) fetch(ctx context.Context, user site.User, req api.Fetch, send func(api.FetchProgress) error) (api.Fetched, error) {
	run, err := c.catalog.CurrentState(ctx, user, req.RunRef)
	if err != nil {
		return api.Fetched{}, err
	}
	// A run that another laptop handed off has its id from the computer.
	if filepath.Base(run.ID) != run.ID || !filepath.IsLocal(run.ID) {
		return api.Fetched{}, fmt.Errorf("%q cannot be a run's id", run.ID)
	}
	outputs, err := catalog.OutputsOf(&run, req.Job)
	if err != nil {
		return api.Fetched{}, err
	}
	if len(outputs.Jobs) == 0 {
		return api.Fetched{}, noOutputs(run.ID, req.Job, outputs)
	}
	s, err := c.sites.Revisit(user, &run.Manifest)
	if err != nil {
		return api.Fetched{}, err
	}
	request := fetch.Request{
		Run: run.ID, Jobs: outputs.Jobs, Narrowed: req.Job != "", Force: req.Force,
		Dir: filepath.Clean(user.Path(req.To)), Ledgers: filepath.Join(c.sites.Home, "fetched"),
		Notice: user.Notice, Progress: func(now api.FetchProgress) { _ = send(now) }, // a client that has gone ends ctx
	}
	request.Later = func(mark func(context.Context) error) {
		release := s.Link.Hold()
		c.group.BeforePrune(func(ctx context.Context) {
			defer release()
			if err := mark(ctx); err != nil {
				log.Printf("run %s was fetched, but prune will still keep its outputs: %v", run.ID, err)
			}
		})
	}
	if req.To == "" {
		request.Dir = filepath.Join(user.Dir, outputsFolder, run.ID)
		request.Prepare = func() error { return fetch.HideFromGit(filepath.Dir(request.Dir)) }
	}
	var fetched api.Fetched
	err = s.Reach(ctx, 0, func(ctx context.Context) (err error) {
		for _, job := range outputs.Unmoved {
			if _, err := s.Link.Salvager().Salvage(ctx, run.ID, job); err != nil && ctx.Err() == nil {
				user.Notice(fmt.Sprintf("the lost job %s may have more outputs in its worktree: %v", job, err))
			}
		}
		fetched, err = fetch.Do(ctx, s.Link.Outputs(), request)
		return err
	})
	if errors.Is(err, fetch.ErrNothing) {
		err = noOutputs(run.ID, req.Job, outputs)
	}
	fetched.Running = outputs.Running
	return fetched, err
}

func noOutputs(run, job string, outputs catalog.Outputs) error {
	whose := "run " + run
	if job != "" {
		whose = fmt.Sprintf("the job %.100q of run %s", job, run)
	}
	switch {
	case slices.ContainsFunc(outputs.Jobs, func(j fetch.Job) bool { return j.Count > 0 }):
		return jobs.Errorf(jobs.CodeNotFound, "the outputs of %s are no longer on its computer: they were pruned or removed", whose)
	case outputs.Earlier != "":
		return jobs.Errorf(jobs.CodeNotFound,
			"the last attempts of %s have no outputs, but an earlier one has: `packetflow workflows fetch %s --job %s` brings them",
			whose, run, outputs.Earlier)
	case outputs.Running:
		return jobs.Errorf(jobs.CodeNotFound, "%s has no outputs yet", whose)
	}
	return jobs.Errorf(jobs.CodeNotFound, "%s has no outputs: a job makes some by writing into $PACKETFLOW_OUT", whose)
}
