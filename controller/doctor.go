package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

func failing(check jobs.Check) bool { return check.Level == jobs.LevelFail }

func (c *controller) doctor(ctx context.Context, peer *rpc.Peer, computer string) (api.Diagnosis, error) {
	d := api.Diagnosis{Computer: cmp.Or(computer, peer.Session, placement.LocalName)}
	cfg, err := config.Load(c.Home)
	if err != nil {
		d.Checks = []jobs.Check{{Name: "config", Level: jobs.LevelFail, Detail: err.Error(), Advice: "correct the file, and run doctor again"}}
		return d, nil
	}
	s, err := c.site(peer, computer)
	if err != nil {
		return d, err
	}
	file := jobs.Check{Name: "config", Level: jobs.LevelOK, Detail: cfg.Path}
	if _, err := os.Stat(cfg.Path); err != nil {
		file.Detail += " is absent, so the defaults apply"
	}
	defer s.link.Hold()()
	link := s.link.Checks(ctx, s.login)
	d.Unreachable = slices.ContainsFunc(link, failing)
	d.Checks = append([]jobs.Check{file}, link...)
	up := !d.Unreachable && s.phase() == placement.PhaseUp
	if up {
		d.Checks = append(d.Checks, c.checkComputer(ctx, s)...)
	}
	d.Checks = append(d.Checks, c.checkAllModels(ctx, s, up)...)
	d.OK = !slices.ContainsFunc(d.Checks, failing)
	return d, ctx.Err()
}

func (c *controller) checkComputer(ctx context.Context, s *site) []jobs.Check {
	root, health := c.checkRoot(ctx, s), jobs.Query{Health: true}
	if root.Level != jobs.LevelFail {
		health.Root = s.root
	}
	report, err := s.inspect(ctx, health)
	if err != nil {
		return []jobs.Check{{Name: "agent", Level: jobs.LevelFail, Detail: err.Error()}}
	}
	return append(report.Health, root)
}

func (c *controller) checkRoot(ctx context.Context, s *site) jobs.Check {
	root := jobs.Check{Name: "root", Level: jobs.LevelOK, Detail: "none, so every run syncs the local checkout"}
	if s.root == "" {
		return root
	}
	found, err := c.survey(ctx, s)
	switch repo := found.there.Repo; {
	case err != nil:
		root.Level, root.Detail = jobs.LevelFail, err.Error()
	case repo == nil:
		root.Level, root.Detail = jobs.LevelWarn, s.root+" is not in a git repository"
		root.Advice = "write jobs need one: run `git init` there, or use --sync or --root"
	default:
		root.Detail = fmt.Sprintf("%s, on %s at %.8s", s.root, cmp.Or(repo.Branch, "no branch"), cmp.Or(repo.Head, "no commit"))
		var run store.Run // as one would be warned
		run.Root = s.root
		if found.note(&run); len(run.Warnings) > 0 {
			root.Level, root.Advice = jobs.LevelWarn, run.Warnings[0]
		}
	}
	return root
}

// checkAllModels reports on each model that it finds, and then on each other
// coding agent.
func (c *controller) checkAllModels(ctx context.Context, s *site, askComputer bool) []jobs.Check {
	found := s.cfg.FromKeys(s.env)
	var rest []jobs.Check
	if askComputer {
		// A computer that does not answer has failed an earlier check.
		agents := append(s.cfg.CodingAgents(s.computer.Name), s.otherAgents()...)
		installed, faults, _ := s.installedModels(ctx, agents)
		// A run takes none of the other agents unasked.
		found = append(found, slices.DeleteFunc(installed, func(f config.Found) bool { return f.From == "" })...)
		for i, fault := range faults {
			if agent := agents[i]; fault != nil || agent.From == "" {
				rest = append(rest, s.checkAgent(agent.Model.Provider, fault))
			}
		}
	}
	return append(c.checkDefaultModel(ctx, s, found, askComputer), rest...)
}

// otherAgents are the coding agents that config.toml adds to claude and codex.
func (s *site) otherAgents() (agents []config.Found) {
	for _, name := range slices.Sorted(maps.Keys(s.cfg.Providers)) {
		choice, err := s.cfg.Step(name, "", config.Choice{}, s.env)
		if err == nil && choice.Driver != jobs.DriverModel && (name != string(choice.Driver) || choice.Driver == jobs.DriverACP) {
			agents = append(agents, config.Found{Choice: choice})
		}
	}
	return agents
}

// checkAgent does not warn of a missing agent that the user never set up.
func (s *site) checkAgent(provider string, fault *jobs.Error) jobs.Check {
	check := jobs.Check{Name: provider, Level: jobs.LevelOK, Detail: "ready, as --model " + provider}
	if fault == nil {
		return check
	}
	check.Detail, check.Advice, _ = strings.Cut(fault.Message, "; ")
	if _, set := s.cfg.Providers[provider]; set || fault.Code != jobs.CodeInvalid {
		check.Level = jobs.LevelWarn
	} else {
		check.Advice = "optional: " + check.Advice
	}
	return check
}

// checkDefaultModel tries the model that a run would take, and lists each other
// one that was found, with the lines that would set it.
func (c *controller) checkDefaultModel(ctx context.Context, s *site, found []config.Found, askComputer bool) []jobs.Check {
	if s.cfg.DefaultModel != "" {
		configured, _ := s.defaultModel(ctx, false) // Load has checked it
		found = slices.DeleteFunc(found, func(f config.Found) bool { return f.String() == configured.String() })
		found = append([]config.Found{configured}, found...)
	}
	if len(found) == 0 {
		return []jobs.Check{{
			Name: "model", Level: jobs.LevelWarn, Detail: "none found, so only shell steps can run",
			Advice: fmt.Sprintf("export ANTHROPIC_API_KEY or OPENAI_API_KEY, log in to claude or codex on %s, or set default_model in %s", s.computer.Name, s.cfg.Path),
		}}
	}
	checks := make([]jobs.Check, len(found))
	for i, f := range found {
		checks[i] = jobs.Check{Name: "other model", Level: jobs.LevelOK, Detail: fmt.Sprintf("%s (%s)", f, f.From)}
		if f.Lines != "" {
			checks[i].Advice = "to always use it, put in " + s.cfg.Path + ":\n" + f.Lines
		}
	}
	checks[0].Name = "model"
	if err := c.checkModels(ctx, s, []config.Choice{found[0].Choice}, askComputer); err != nil {
		checks[0].Level, checks[0].Advice = jobs.LevelFail, err.Error()
	}
	return checks
}
