package controller

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// doctor checks all that a run would need.
type doctor struct {
	sites    *site.Sites
	deputies *handoff.Lines
	models   *models.Checker
}

func failing(check jobs.Check) bool { return check.Level == jobs.LevelFail }

func (doc doctor) diagnose(ctx context.Context, user site.User, computer string) (api.Diagnosis, error) {
	d := api.Diagnosis{Computer: cmp.Or(computer, user.Computer, placement.LocalName)}
	cfg, err := config.Load(doc.sites.Home)
	if err != nil {
		const remedy = "correct the file, and run doctor again"
		d.Checks = []jobs.Check{{Name: "config", Level: jobs.LevelFail, Detail: err.Error(), Advice: remedy}}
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
	if len(s.Warnings) > 0 {
		file.Level, file.Advice = jobs.LevelWarn, strings.Join(s.Warnings, "\n")
	}
	defer s.Link.Hold()()
	link := s.Link.Checks(ctx, user.Login())
	d.Unreachable = slices.ContainsFunc(link, failing)
	d.Checks = append([]jobs.Check{file}, link...)
	up := !d.Unreachable && s.Up()
	if up {
		d.Checks = append(d.Checks, checkComputer(ctx, s)...)
	}
	if !d.Unreachable && !s.Computer.IsLocal() {
		d.Checks = append(d.Checks, doc.checkHandOff(ctx, s)...)
	}
	d.Checks = slices.Concat(d.Checks, checkRoute(s.User.Env), checkNotify(s), checkToolServers(ctx, s), doc.checkAllModels(ctx, s, up))
	for i, check := range d.Checks {
		d.Checks[i] = advice.ForCheck(cfg, s.Computer.Name, check)
	}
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
