// Package models finds a model for a run that was given none, and checks that
// models can be used before any token is spent.
package models

import (
	"context"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
)

// Default is default_model, or else the first that is found. Its From is empty
// if there is none. askComputer is false while the computer cannot be asked.
func Default(ctx context.Context, s *site.Site, askComputer bool) (config.Found, error) {
	if name := s.Settings.DefaultModel; name != "" {
		choice, err := s.Settings.Default(name)
		return config.Found{Choice: choice, From: "default_model"}, err
	}
	found := s.Settings.FromKeys()
	var err error
	if len(found) == 0 && askComputer {
		found, _, err = Installed(ctx, s, s.Settings.CodingAgents(s.Computer.Name))
	}
	if len(found) == 0 {
		return config.Found{}, err
	}
	return found[0], nil
}

// Installed finds the models that need no key: a coding agent that is logged in
// on the computer, then an Ollama there, then one here. faults has an entry for
// each of agents.
func Installed(ctx context.Context, s *site.Site, agents []config.Found) (found []config.Found, faults []*jobs.Error, err error) {
	query := jobs.Query{Ollama: true}
	for _, agent := range agents {
		query.Models = append(query.Models, jobs.ModelCheck{Driver: agent.Driver, Model: agent.Model})
	}
	report, err := s.Inspect(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	for i, agent := range agents {
		if report.Models[i] == nil {
			found = append(found, agent)
		}
	}
	found = append(found, s.Settings.FromOllama(report.Ollama, s.Computer.Name, true)...)
	if !s.Computer.IsLocal() && !s.AtDeputy {
		found = append(found, s.Settings.FromOllama(model.Ollama(ctx, s.User.Env.Get), "this machine", false)...)
	}
	return found, report.Models, nil
}
