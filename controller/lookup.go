package controller

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// lookupLimit bounds the wait for a computer's project. Passing it is an error,
// since running a lower definition instead would let a race pick the workflow.
const lookupLimit = 20 * time.Second

// above are the layers that outrank the computer's project.
func (s *site) above() []spec.Layer {
	if s.inherited || s.project == s.env.Get("HOME") {
		return nil
	}
	return []spec.Layer{spec.DirLayer(spec.ScopeProject, s.project)}
}

// below are the layers that the computer's project outranks.
func (s *site) below() []spec.Layer {
	if home := s.env.Get("HOME"); home != "" {
		return []spec.Layer{spec.DirLayer(spec.ScopeUser, home), spec.Builtins()}
	}
	return []spec.Layer{spec.Builtins()}
}

func (s *site) hasRemoteProject() bool { return !s.computer.IsLocal() && s.root != "" }

// readProject gives read the computer's project, within the time limit.
func (s *site) readProject(ctx context.Context, read func(spec.Layer) error) error {
	return s.reach(ctx, lookupLimit, func(ctx context.Context) error {
		return read(spec.Layer{Scope: spec.ScopeRemoteProject, FS: s.link.Files(ctx, s.root), Dir: s.root})
	})
}

// findHere looks a workflow up as far as that takes no network. It reports
// false if the computer's project has to be asked.
func (s *site) findHere(peer *rpc.Peer, name string) (source spec.Source, settled bool, err error) {
	switch missing := new(spec.NotFoundError); {
	case spec.IsPath(name) && s.inlineDir != "" && path.Dir(path.Dir(name)) != s.inlineDir:
		return source, false, nil
	case spec.IsPath(name):
		source, err = spec.ReadPath(localPath(peer, name))
	case !s.hasRemoteProject() || strings.Contains(name, ":"):
		source, err = spec.Find(name, slices.Concat(s.above(), s.below())...)
	default:
		if source, err = spec.Find(name, s.above()...); errors.As(err, &missing) {
			return source, false, nil
		}
	}
	return source, true, s.explainLookup(err)
}

// findThere finishes a lookup that findHere could not.
func (s *site) findThere(ctx context.Context, name string) (source spec.Source, err error) {
	err = s.readProject(ctx, func(project spec.Layer) (err error) {
		if spec.IsPath(name) {
			source, err = scriptflow.ReadWithin(project, name)
		} else {
			source, err = spec.Find(name, append([]spec.Layer{project}, s.below()...)...)
		}
		return err
	})
	return source, s.explainLookup(err)
}

// find looks a workflow up by path, or by name in order of precedence.
func (s *site) find(ctx context.Context, peer *rpc.Peer, name string) (spec.Source, error) {
	if source, settled, err := s.findHere(peer, name); settled {
		return source, err
	}
	return s.findThere(ctx, name)
}

func (s *site) explainLookup(err error) error {
	missing := new(spec.NotFoundError)
	if !errors.As(err, &missing) {
		return invalid(err)
	}
	var names []string
	for _, layer := range slices.Concat(s.above(), s.below()) {
		entries, _ := spec.List(layer) // only for a hint
		for _, entry := range entries {
			names = append(names, entry.Source.Name)
		}
	}
	if near := spec.Nearest(missing.Name, names); near != "" {
		return jobs.Errorf(jobs.CodeInvalid, "%v: did you mean %q?", err, near)
	}
	list := "packetflow workflows list"
	if !s.computer.IsLocal() {
		list += " --computer " + s.computer.Name
	}
	return jobs.Errorf(jobs.CodeInvalid, "%v: `%s` shows them all", err, list)
}

// invalid marks an error as the user's to correct, unless it has a code.
func invalid(err error) error {
	if jobs.CodeOf(err) == jobs.CodeFailed {
		return jobs.Errorf(jobs.CodeInvalid, "%v", err)
	}
	return err
}

// reread returns a stored definition as its file is now. It reports false, and
// returns the stored one, if that file has gone.
func (s *site) reread(ctx context.Context, stored spec.Source) (source spec.Source, found bool, err error) {
	source = stored
	switch stored.Scope {
	case spec.ScopeBuiltin:
		return stored, true, nil
	case spec.ScopeRemoteProject:
		err = s.reach(ctx, lookupLimit, func(ctx context.Context) (err error) {
			source.Data, err = fs.ReadFile(s.link.Files(ctx, path.Dir(stored.Path)), path.Base(stored.Path))
			return err
		})
	default:
		var now spec.Source
		now, err = spec.ReadPath(stored.Path)
		source.Data = now.Data
	}
	if errors.Is(err, fs.ErrNotExist) {
		return stored, false, nil
	}
	return source, true, invalid(err)
}
