package site

import (
	"path/filepath"

	"github.com/packetflow/packetflow/jobs"
)

// CheckSync refuses to sync a project that is no git repository. It also refuses one whose repository is the home
// folder, since dotfiles kept in git make every folder there seem a part of it. asked is false for the sync that a
// computer with no root implies.
func (s *Site) CheckSync(asked bool) error {
	if !isRepository(s.Project) {
		return jobs.Errorf(jobs.CodeInvalid,
			"there is nothing to sync to %s, since %s is not in a git repository: run from one, or name a folder there with --root",
			s.Computer.Name, s.Project)
	}
	home, dir := resolved(s.User.Env.Get("HOME")), resolved(s.User.Dir)
	switch {
	case !holds(s.Project, home) || !holds(home, dir):
		return nil
	case dir != home:
		return jobs.Errorf(jobs.CodeInvalid, "%s has no repository of its own, and the one at %s would send your home folder to %s: "+
			"run `git init` in %[1]s, or name a folder there with --root", dir, s.Project, s.Computer.Name)
	case !asked:
		return jobs.Errorf(jobs.CodeInvalid, "%s has no root, and this project is your home folder: "+
			"name a folder there with --root, or add --sync to send the files that git tracks here", s.Computer.Name)
	}
	return nil
}

// holds reports whether path is dir, or lies below it.
func holds(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// resolved follows the links in a path, if it exists.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}
