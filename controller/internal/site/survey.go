package site

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/jobs"
)

// Survey is the state of a site's root, and of the checkout that it stands for.
type Survey struct {
	There jobs.Report
	// NoGitHere is why this machine's git cannot be used, if the root is elsewhere.
	NoGitHere string

	computer string
	// here is nil for a local run, in a remote session, and outside git.
	here *jobs.Repo
}

// Survey looks at the root and at the local checkout, side by side.
func (s *Site) Survey(ctx context.Context) (Survey, error) {
	found := Survey{computer: s.Computer.Name}
	var group errgroup.Group
	if !s.Computer.IsLocal() && !s.RemoteSession && isRepository(s.Project) {
		group.Go(func() error {
			report, _ := s.here().Inspect(ctx, jobs.Query{Root: s.Project, Hidden: true}) // only for a warning
			found.here, found.NoGitHere = report.Repo, report.Lacks.Git
			return nil
		})
	}
	group.Go(func() (err error) {
		found.There, err = s.Inspect(ctx, jobs.Query{Root: s.Root, Programs: s.toolchains()})
		if s.OnLoginHost && s.Computer.Slurm != "" {
			found.There.Lacks.Sandbox = "" // only a node's kernel counts
		} else {
			s.sites.surveyed.Put(s.Key(), finding{found.There, s.Settings.Computers[s.Computer.Name].Env})
		}
		if jobs.CodeOf(err) == jobs.CodeInvalid {
			return fmt.Errorf("%s: %w", s.Computer.Name, err)
		}
		return err
	})
	err := group.Wait()
	return found, err
}

// toolchains lists the programs that the local project is built with, by the files at its top.
func (s *Site) toolchains() (programs []string) {
	if s.RemoteSession {
		return nil
	}
	for _, tool := range []struct{ file, program string }{{"go.mod", "go"}, {"package.json", "npm"}, {"Cargo.toml", "cargo"}} {
		if _, err := os.Stat(filepath.Join(s.Project, tool.file)); err == nil {
			programs = append(programs, tool.program)
		}
	}
	return programs
}

// finding is a computer's report, and the configured variables that it holds for.
type finding struct {
	report jobs.Report
	env    map[string]string
}

// KnownRepository returns what the last survey of the root found. known says that it found a git repository at
// just that path, under the variables that are configured now.
func (s *Site) KnownRepository() (last Survey, known bool) {
	found := s.sites.surveyed.Get(s.Key())
	current := maps.Equal(found.env, s.Settings.Computers[s.Computer.Name].Env)
	return Survey{There: found.report}, current && found.report.Repo != nil && found.report.Root == s.Root
}

// Difference says how the root differs from what the user has here, or why that cannot be told.
func (s Survey) Difference() string {
	const cure = "use --sync to send this checkout, or --root to name another folder there"
	here, there := s.here, s.There.Repo
	switch {
	case s.There.Lacks.Repo != "":
		return fmt.Sprintf("write jobs cannot run in %s on %s, and its commit is not known: %s",
			s.There.Root, s.computer, s.There.Lacks.Repo)
	case here == nil || here.Head == "":
		return ""
	case there == nil:
		return fmt.Sprintf("%s on %s is not a git repository, unlike this project: %s", s.There.Root, s.computer, cure)
	case here.Head != there.Head && !slices.ContainsFunc(here.Origins, func(id string) bool { return slices.Contains(there.Origins, id) }):
		return fmt.Sprintf("%s on %s is an unrelated repository: %s", s.There.Root, s.computer, cure)
	case here.Dirty:
		return "your uncommitted changes here are not included: " + cure
	case here.Head != there.Head:
		return fmt.Sprintf("%s is at commit %.8s and this checkout at %.8s, so local changes are not included: %s",
			s.computer, there.Head, here.Head, cure)
	}
	return ""
}
