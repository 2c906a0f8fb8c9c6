package models

import (
	"context"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
)

// checkWindows fails if a local server that the controller calls gives a model too short a context.
func (c *Checker) checkWindows(ctx context.Context, s *site.Site, choices []config.Choice) error {
	seen := map[string]bool{}
	for _, choice := range choices {
		if choice.Gateway == nil || seen[choice.String()] {
			continue
		}
		seen[choice.String()] = true
		if _, err := c.Survey(ctx, s, choice); err != nil {
			return jobs.Errorf(jobs.CodeInvalid, "provider %q: %v", choice.Model.Provider, err)
		}
	}
	return nil
}

// Survey asks a model's server about itself, from the machine that would call it.
// The server is valid with the error that its context is too short.
func (c *Checker) Survey(ctx context.Context, s *site.Site, choice config.Choice) (jobs.ModelServer, error) {
	if choice.Gateway != nil {
		key, headerKeys := model.KeysOf(*choice.Gateway, s.User.Env.Get)
		client := c.Gateway.Replier(choice.Model.Provider, *choice.Gateway, key, headerKeys...)
		return client.Survey(route.With(ctx, s.User.Env.Route()), choice.Model.Name)
	}
	report, err := s.Inspect(ctx, jobs.Query{Server: &choice.Model})
	if err != nil || report.ServerFault == nil {
		return report.Server, err
	}
	return report.Server, report.ServerFault
}
