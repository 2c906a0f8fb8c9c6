package models

import (
	"context"
	"fmt"
	"time"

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
// If the error is that its context is too short, what the server told is returned too.
func (c *Checker) Survey(ctx context.Context, s *site.Site, choice config.Choice) (jobs.ModelServer, error) {
	defer tellIfLoading(s, choice)()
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

// patience is how long a user waits for a model's server before being told why.
const patience = 2 * time.Second

// tellIfLoading gives a notice unless stop is called soon. Ollama tells a model's
// context only once it has loaded the model, which may take minutes.
func tellIfLoading(s *site.Site, choices ...config.Choice) (stop func() bool) {
	timer := time.AfterFunc(patience, func() {
		for _, choice := range choices {
			// The wait may be for the computer itself, which has notices of its own.
			if choice.Model.Name != "" && (choice.Gateway != nil || choice.Model.Endpoint != nil && s.Up()) {
				s.User.Notice(fmt.Sprintf("waiting for the server of %s, which may be loading the model", choice))
			}
		}
	})
	return timer.Stop
}
