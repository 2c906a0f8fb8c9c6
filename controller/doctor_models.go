package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// checkAllModels reports on each model that it finds, and then on each other
// coding agent.
func (doc doctor) checkAllModels(ctx context.Context, s *site.Site, askComputer bool) []jobs.Check {
	found := s.Settings.FromKeys()
	var rest []jobs.Check
	if askComputer {
		// A computer that does not answer has failed an earlier check.
		agents := append(s.Settings.CodingAgents(s.Computer.Name), otherAgents(s)...)
		installed, faults, _ := models.Installed(ctx, s, agents)
		// A run takes none of the other agents unasked.
		found = append(found, slices.DeleteFunc(installed, func(f config.Found) bool { return f.From == "" })...)
		for i, fault := range faults {
			if agent := agents[i]; fault != nil || agent.From == "" {
				rest = append(rest, checkAgent(s, agent.Model.Provider, fault))
			}
		}
	}
	return append(doc.checkDefaultModel(ctx, s, found, askComputer), rest...)
}

// otherAgents are the coding agents that config.toml adds to claude and codex.
func otherAgents(s *site.Site) (agents []config.Found) {
	for _, name := range slices.Sorted(maps.Keys(s.Settings.Providers)) {
		choice, err := s.Settings.Step(name, "", config.Choice{})
		if err == nil && choice.Driver != jobs.DriverModel && (name != string(choice.Driver) || choice.Driver == jobs.DriverACP) {
			agents = append(agents, config.Found{Choice: choice})
		}
	}
	return agents
}

// checkAgent does not warn of a missing agent that the user never set up.
func checkAgent(s *site.Site, provider string, fault *jobs.Error) jobs.Check {
	check := jobs.Check{Name: provider, Level: jobs.LevelOK, Detail: "ready, as --model " + provider}
	if fault == nil {
		return check
	}
	check.Detail, check.Advice, _ = strings.Cut(fault.Message, "; ")
	if _, set := s.Settings.Providers[provider]; set || fault.Code != jobs.CodeInvalid {
		check.Level = jobs.LevelWarn
	} else {
		check.Advice = "optional: " + check.Advice
	}
	return check
}

// checkDefaultModel tries the model that a run would take, and lists each other
// one that was found, with the lines that would set it.
func (doc doctor) checkDefaultModel(ctx context.Context, s *site.Site, found []config.Found, askComputer bool) []jobs.Check {
	if s.Settings.DefaultModel != "" {
		configured, _ := models.Default(ctx, s, false) // Load has checked it
		found = slices.DeleteFunc(found, func(f config.Found) bool { return f.String() == configured.String() })
		found = append([]config.Found{configured}, found...)
	}
	if len(found) == 0 {
		return append([]jobs.Check{{
			Name: "model", Level: jobs.LevelWarn, Detail: "none found, so only shell steps can run",
			Advice: fmt.Sprintf("export ANTHROPIC_API_KEY or OPENAI_API_KEY, log in to claude or codex on %s, or set default_model in %s",
				s.Computer.Name, s.Settings.Path),
		}}, doc.checkServers(ctx, s, config.Choice{}, askComputer)...)
	}
	checks := make([]jobs.Check, len(found))
	for i, f := range found {
		checks[i] = jobs.Check{Name: "other model", Level: jobs.LevelOK, Detail: fmt.Sprintf("%s (%s)", f, f.From)}
		if f.Lines != "" {
			checks[i].Advice = advice.DefaultModel(s.Settings, f)
		}
	}
	checks[0].Name = "model"
	if err := doc.models.Check(ctx, s, []config.Choice{found[0].Choice}, askComputer); err != nil {
		checks[0].Level, checks[0].Advice = jobs.LevelFail, err.Error()
	}
	return slices.Insert(checks, 1, doc.checkServers(ctx, s, found[0].Choice, askComputer)...)
}
