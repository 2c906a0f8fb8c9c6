package controller

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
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
		d.Checks = append(d.Checks, s.checkComputer(ctx)...)
	}
	d.Checks = append(d.Checks, c.checkDefaultModel(ctx, s, up)...)
	d.OK = !slices.ContainsFunc(d.Checks, failing)
	return d, ctx.Err()
}

func (s *site) checkComputer(ctx context.Context) []jobs.Check {
	report, err := s.inspect(ctx, jobs.Query{Health: true})
	if err != nil {
		return []jobs.Check{{Name: "agent", Level: jobs.LevelFail, Detail: err.Error()}}
	}
	checks, root := report.Health, jobs.Check{Name: "root", Level: jobs.LevelOK, Detail: "none, so every run syncs the local checkout"}
	if s.root == "" {
		return append(checks, root)
	}
	switch report, err := s.inspect(ctx, jobs.Query{Root: s.root}); {
	case err != nil:
		root.Level, root.Detail = jobs.LevelFail, err.Error()
	case report.Repo == nil:
		root.Level, root.Detail = jobs.LevelWarn, s.root+" is not in a git repository"
		root.Advice = "write jobs need one: run `git init` there, or use --sync or --root"
	default:
		root.Detail = fmt.Sprintf("%s, on %s at %.8s", s.root, cmp.Or(report.Repo.Branch, "no branch"), cmp.Or(report.Repo.Head, "no commit"))
	}
	return append(checks, root)
}

// checkDefaultModel tries the model that a run would take, and lists each other
// one that it finds, with the lines that would set it.
func (c *controller) checkDefaultModel(ctx context.Context, s *site, askComputer bool) []jobs.Check {
	found := s.cfg.FromKeys(s.env)
	if askComputer {
		installed, _ := s.installedModels(ctx) // a computer that does not answer has failed above
		found = append(found, installed...)
	}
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
