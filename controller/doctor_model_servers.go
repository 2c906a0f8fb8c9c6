package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// checkServers shows what local servers tell of themselves: that of the model which a
// run would take, and that of each other provider in config.toml with a loopback address.
func (doc doctor) checkServers(ctx context.Context, s *site.Site, taken config.Choice, askComputer bool) (checks []jobs.Check) {
	choices := []config.Choice{taken}
	for _, name := range slices.Sorted(maps.Keys(s.Settings.Providers)) {
		choice, err := s.Settings.Step(name, "any", config.Choice{})
		choice.Model.Name = "" // whichever is loaded
		endpoint := endpointOf(choice)
		if err == nil && name != taken.Model.Provider && endpoint != nil && config.IsLoopback(endpoint.BaseURL) {
			choices = append(choices, choice)
		}
	}
	for _, choice := range choices {
		endpoint := endpointOf(choice)
		if endpoint == nil || choice.Gateway == nil && !askComputer {
			continue
		}
		server, err := doc.models.Survey(ctx, s, choice)
		if server.Kind == "" {
			if choice.Model.Provider != taken.Model.Provider { // that one has a check of its own
				checks = append(checks, doc.checkSilentServer(ctx, s, choice, askComputer)...)
			}
			continue
		}
		check := jobs.Check{Name: "model server", Level: jobs.LevelOK}
		check.Detail = fmt.Sprintf("%s (provider %s)", server, choice.Model.Provider)
		if endpoint.ContextWindow > 0 && endpoint.ContextWindow < server.Window {
			check.Detail += fmt.Sprintf("; context_window keeps jobs to %d", endpoint.ContextWindow)
		}
		if err != nil {
			check.Level = jobs.LevelWarn
		}
		if err != nil && choice.Model.Name == "" { // the model's own check gives the advice otherwise
			check.Advice = err.Error()
		}
		checks = append(checks, check)
	}
	return checks
}

// checkSilentServer warns if a server that told nothing of itself would also refuse a run, as one that is down does.
func (doc doctor) checkSilentServer(ctx context.Context, s *site.Site, choice config.Choice, askComputer bool) []jobs.Check {
	err := doc.models.Check(ctx, s, []config.Choice{choice}, askComputer)
	if err == nil {
		return nil
	}
	detail := "provider " + choice.Model.Provider + " cannot be used"
	return []jobs.Check{{Name: "model server", Level: jobs.LevelWarn, Detail: detail, Advice: err.Error()}}
}

// endpointOf is nil for a coding agent and a shell.
func endpointOf(choice config.Choice) *jobs.Endpoint {
	return cmp.Or(choice.Gateway, choice.Model.Endpoint)
}
