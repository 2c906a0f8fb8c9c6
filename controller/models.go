package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
)

// chosenModel is where a model comes from that the user named.
const chosenModel = "--model"

// chooseModel gives a run the model that the user named, if any.
func (s *site) chooseModel(rec *store.Run, model string) error {
	if model == "" {
		return nil
	}
	choice, err := s.cfg.Default(model, s.env)
	if err == nil {
		rec.SetModel(choice, chosenModel)
	}
	return err
}

// settleModels fixes a run's model if it needs one, and checks every provider
// that it is known to use. askComputer is false while that cannot be asked.
func (c *controller) settleModels(ctx context.Context, s *site, def definition, rec *store.Run, askComputer bool) error {
	var refs []tomlflow.ModelRef
	required, wanted := scriptModelNeed(def)
	if def.toml != nil {
		refs = tomlflow.Models(def.toml)
		required = slices.ContainsFunc(refs, func(ref tomlflow.ModelRef) bool { return s.cfg.NeedsDefault(ref.Provider, ref.Model) })
		wanted = required
	}
	if wanted && rec.Model == "" {
		found, err := s.defaultModel(ctx, askComputer)
		switch {
		case err != nil:
			return err
		case found.From != "":
			rec.SetModel(found.Choice, found.From)
		case !askComputer:
			return nil
		case required && def.toml == nil:
			return s.cfg.ErrNoModel()
		}
	}

	var choices []config.Choice
	if def.toml == nil && required {
		choices = append(choices, rec.Choice)
	}
	for _, ref := range refs {
		choice, err := s.cfg.Step(ref.Provider, ref.Model, rec.Choice, s.env)
		if err != nil {
			return fmt.Errorf("step %q: %w", ref.Step, err)
		}
		choices = append(choices, choice)
	}
	return c.checkModels(ctx, s, choices, askComputer)
}

// defaultModel is default_model, or else the first that is found. Its From is
// empty if there is none.
func (s *site) defaultModel(ctx context.Context, askComputer bool) (config.Found, error) {
	if s.cfg.DefaultModel != "" {
		choice, err := s.cfg.Default(s.cfg.DefaultModel, s.env)
		return config.Found{Choice: choice, From: "default_model"}, err
	}
	found := s.cfg.FromKeys(s.env)
	var err error
	if len(found) == 0 && askComputer {
		found, _, err = s.installedModels(ctx, s.cfg.CodingAgents(s.computer.Name))
	}
	if len(found) == 0 {
		return config.Found{}, err
	}
	return found[0], nil
}

// installedModels finds the models that need no key: a coding agent that is
// logged in on the computer, then an Ollama there, then one here. faults has an
// entry for each of agents.
func (s *site) installedModels(ctx context.Context, agents []config.Found) (found []config.Found, faults []*jobs.Error, err error) {
	query := jobs.Query{Ollama: true}
	for _, agent := range agents {
		query.Models = append(query.Models, jobs.ModelCheck{Driver: agent.Driver, Model: agent.Model})
	}
	report, err := s.inspect(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	for i, agent := range agents {
		if report.Models[i] == nil {
			found = append(found, agent)
		}
	}
	found = append(found, s.cfg.FromOllama(report.Ollama, s.computer.Name, true)...)
	if !s.computer.IsLocal() {
		found = append(found, s.cfg.FromOllama(model.Ollama(ctx, s.env.Get), "this machine", false)...)
	}
	return found, report.Models, nil
}

// readyFor is how long a computer's word that a model is usable is trusted.
const readyFor = 5 * time.Minute

// checkModels fails with jobs.CodeInvalid if a key is missing or refused, or a
// coding agent is missing or logged out. It spends no tokens.
func (c *controller) checkModels(ctx context.Context, s *site, choices []config.Choice, askComputer bool) error {
	group, ctx := errgroup.WithContext(ctx)
	var query jobs.Query
	var keys []string
	seen := map[string]bool{}
	for _, choice := range choices {
		provider := choice.Model.Provider
		if choice.Driver == jobs.DriverShell || seen[provider] {
			continue
		}
		seen[provider] = true
		if endpoint := choice.Gateway; endpoint != nil {
			group.Go(func() error { return c.checkKey(ctx, provider, *endpoint, s.env) })
			continue
		}
		settings, _ := json.Marshal(choice) // plain data always encodes
		if key := s.computer.Name + string(settings); askComputer && time.Since(c.ready.get(key)) > readyFor {
			query.Models, keys = append(query.Models, jobs.ModelCheck{Driver: choice.Driver, Model: choice.Model}), append(keys, key)
		}
	}
	if len(keys) > 0 {
		group.Go(func() error {
			report, err := s.inspect(ctx, query)
			if err != nil {
				return err
			}
			for i, fault := range report.Models {
				if fault != nil {
					return jobs.Errorf(jobs.CodeInvalid, "provider %q on %s: %v", query.Models[i].Model.Provider, s.computer.Name, fault)
				}
				c.ready.put(keys[i], time.Now())
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *controller) checkKey(ctx context.Context, provider string, endpoint jobs.Endpoint, env config.Env) error {
	if err := config.CheckEndpoint(provider, endpoint); err != nil {
		return err
	}
	key := env.Get(endpoint.KeyEnv)
	if endpoint.KeyEnv != "" && key == "" {
		return jobs.Errorf(jobs.CodeInvalid, "provider %q needs a key, and %s is not set: export it, or choose another model with --model", provider, endpoint.KeyEnv)
	}
	if err := c.gateway.CheckKey(ctx, endpoint, key); err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "provider %q: %v", provider, err)
	}
	return nil
}
