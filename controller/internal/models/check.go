package models

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/memo"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
)

// readyFor is how long a computer's word that a model is usable is trusted.
const readyFor = 5 * time.Minute

// Checker checks models, and remembers those that a computer has lately found usable.
type Checker struct {
	Gateway *gateway.Gateway

	ready memo.Map[string, time.Time]
}

// Check fails with jobs.CodeInvalid if a key is missing or refused, a shell is
// missing, a coding agent is missing or logged out, or a local server's context
// is too short. askComputer is false while the computer cannot be asked.
func (c *Checker) Check(ctx context.Context, s *site.Site, choices []config.Choice, askComputer bool) error {
	group, checking := errgroup.WithContext(ctx)
	var there []config.Choice
	seen := map[string]bool{}
	for _, choice := range choices {
		// One check covers a provider's models, but for shells and the models of a server on the computer.
		provider := choice.Model.Provider
		if choice.Driver == jobs.DriverShell || choice.Model.Endpoint != nil {
			provider = choice.String()
		}
		switch {
		case seen[provider]:
		case choice.Driver == jobs.DriverShell && cmp.Or(choice.Model.Name, "sh") == "sh": // every computer has it
		case choice.Gateway != nil:
			group.Go(func() error { return c.checkKey(checking, s, choice) })
		case askComputer && time.Since(c.ready.Get(readyKey(s, choice))) > readyFor:
			there = append(there, choice)
		}
		seen[provider] = true
	}
	if len(there) > 0 {
		group.Go(func() error { return c.checkThere(checking, s, there) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.checkWindows(ctx, s, choices)
}

func readyKey(s *site.Site, choice config.Choice) string {
	settings, _ := json.Marshal(choice) // plain data always encodes
	return s.Computer.Name + string(settings)
}

func (c *Checker) checkThere(ctx context.Context, s *site.Site, choices []config.Choice) error {
	var query jobs.Query
	for _, choice := range choices {
		query.Models = append(query.Models, jobs.ModelCheck{Driver: choice.Driver, Model: choice.Model})
	}
	stop := tellIfLoading(s, choices...)
	report, err := s.Inspect(ctx, query)
	stop()
	if err != nil {
		return err
	}
	for i, fault := range report.Models {
		if fault != nil {
			return jobs.Errorf(jobs.CodeInvalid, "provider %q on %s: %v", choices[i].Model.Provider, s.Computer.Name, fault)
		}
		c.ready.Put(readyKey(s, choices[i]), time.Now())
	}
	return nil
}

func (c *Checker) checkKey(ctx context.Context, s *site.Site, choice config.Choice) error {
	provider, endpoint, env := choice.Model.Provider, *choice.Gateway, s.User.Env
	if err := config.CheckEndpoint(provider, endpoint); err != nil {
		return err
	}
	for _, name := range endpoint.KeyNames() {
		if env.Get(name) == "" {
			return jobs.Errorf(jobs.CodeInvalid,
				"provider %q needs a key, and %s is not set: export it, or choose another model with --model", provider, name)
		}
	}
	ctx = route.With(ctx, env.Route())
	key, headerKeys := model.KeysOf(endpoint, env.Get)
	err := c.Gateway.CheckKey(ctx, endpoint, key, headerKeys...)
	if err == nil {
		return nil
	}
	unreachable := jobs.CodeOf(err) == jobs.CodeFailed // a refused key and a bad address have codes of their own
	if unreachable && config.IsLoopback(endpoint.BaseURL) && !s.Computer.IsLocal() && !s.AtDeputy {
		return jobs.Errorf(jobs.CodeInvalid, "provider %q: %v\nThat address is your own machine, and not %s. To use a server there, %s",
			provider, err, s.Computer.Name, s.Settings.HowToCallThere(choice))
	}
	return jobs.Errorf(jobs.CodeInvalid, "provider %q: %v", provider, err)
}
