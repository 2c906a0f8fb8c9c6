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
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// doctor checks all that a run would need.
type doctor struct {
	sites  *site.Sites
	models *models.Checker
}

func failing(check jobs.Check) bool { return check.Level == jobs.LevelFail }

func (doc doctor) diagnose(ctx context.Context, user site.User, computer string) (api.Diagnosis, error) {
	d := api.Diagnosis{Computer: cmp.Or(computer, user.Computer, placement.LocalName)}
	cfg, err := config.Load(doc.sites.Home)
	if err != nil {
		d.Checks = []jobs.Check{{Name: "config", Level: jobs.LevelFail, Detail: err.Error(), Advice: "correct the file, and run doctor again"}}
		return d, nil
	}
	s, err := doc.sites.For(user, computer)
	if err != nil {
		return d, err
	}
	file := jobs.Check{Name: "config", Level: jobs.LevelOK, Detail: cfg.Path}
	if _, err := os.Stat(cfg.Path); err != nil {
		file.Detail += " is absent, so the defaults apply"
	}
	defer s.Link.Hold()()
	link := s.Link.Checks(ctx, user.Login())
	d.Unreachable = slices.ContainsFunc(link, failing)
	d.Checks = append([]jobs.Check{file}, link...)
	up := !d.Unreachable && s.Up()
	if up {
		d.Checks = append(d.Checks, checkComputer(ctx, s)...)
	}
	d.Checks = append(d.Checks, doc.checkAllModels(ctx, s, up)...)
	d.OK = !slices.ContainsFunc(d.Checks, failing)
	return d, ctx.Err()
}

func checkComputer(ctx context.Context, s *site.Site) []jobs.Check {
	root, health := checkRoot(ctx, s), jobs.Query{Health: true}
	if root.Level != jobs.LevelFail {
		health.Root = s.Root
	}
	report, err := s.Inspect(ctx, health)
	if err != nil {
		return []jobs.Check{{Name: "agent", Level: jobs.LevelFail, Detail: err.Error()}}
	}
	return append(report.Health, root)
}

func checkRoot(ctx context.Context, s *site.Site) jobs.Check {
	root := jobs.Check{Name: "root", Level: jobs.LevelOK, Detail: "none, so every run syncs the local checkout"}
	if s.Root == "" {
		return root
	}
	found, err := s.Survey(ctx)
	switch repo := found.There.Repo; {
	case err != nil:
		root.Level, root.Detail = jobs.LevelFail, err.Error()
	case found.There.Lacks.Repo != "":
		root.Level, root.Detail = jobs.LevelWarn, found.There.Lacks.Repo
		root.Advice = "only jobs that read can run in " + s.Root
	case repo == nil:
		root.Level, root.Detail = jobs.LevelWarn, s.Root+" is not in a git repository"
		root.Advice = "write jobs need one: run `git init` there, or use --sync or --root"
	default:
		root.Detail = fmt.Sprintf("%s, on %s at %.8s", s.Root, cmp.Or(repo.Branch, "no branch"), cmp.Or(repo.Head, "no commit"))
		if difference := found.Difference(); difference != "" {
			root.Level, root.Advice = jobs.LevelWarn, difference
		}
	}
	return root
}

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
		return []jobs.Check{{
			Name: "model", Level: jobs.LevelWarn, Detail: "none found, so only shell steps can run",
			Advice: fmt.Sprintf("export ANTHROPIC_API_KEY or OPENAI_API_KEY, log in to claude or codex on %s, or set default_model in %s",
				s.Computer.Name, s.Settings.Path),
		}}
	}
	checks := make([]jobs.Check, len(found))
	for i, f := range found {
		checks[i] = jobs.Check{Name: "other model", Level: jobs.LevelOK, Detail: fmt.Sprintf("%s (%s)", f, f.From)}
		if f.Lines != "" {
			checks[i].Advice = "to always use it, put in " + s.Settings.Path + ":\n" + f.Lines
		}
	}
	checks[0].Name = "model"
	if err := doc.models.Check(ctx, s, []config.Choice{found[0].Choice}, askComputer); err != nil {
		checks[0].Level, checks[0].Advice = jobs.LevelFail, err.Error()
	}
	return checks
}
