package site

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/jobs"
)

// Survey is the state of a site's root, and of the checkout that it stands for.
type Survey struct {
	There jobs.Report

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
			found.here = report.Repo
			return nil
		})
	}
	group.Go(func() (err error) {
		found.There, err = s.Inspect(ctx, jobs.Query{Root: s.Root})
		s.sites.repositories.Put(s.Key(), found.There.Repo != nil && found.There.Root == s.Root)
		if jobs.CodeOf(err) == jobs.CodeInvalid {
			return fmt.Errorf("%s: %w", s.Computer.Name, err)
		}
		return err
	})
	err := group.Wait()
	return found, err
}

// KnownRepository reports whether the last survey found the root as it is given, in a git repository.
func (s *Site) KnownRepository() bool { return s.sites.repositories.Get(s.Key()) }

// Difference says how the root differs from what the user has here, if it does.
func (s Survey) Difference() string {
	const cure = "use --sync to send this checkout, or --root to name another folder there"
	here, there := s.here, s.There.Repo
	switch {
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
