// Package lookup finds the files of workflows, as they are seen from a site.
package lookup

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Limit bounds the wait for a computer's project. Passing it is an error, since
// running a lower definition instead would let a race pick the workflow.
const Limit = 20 * time.Second

// Scopes are the places in which a site's workflows lie.
type Scopes struct {
	site *site.Site
	// inline is the folder of the scripts that came as text.
	inline string
}

// In returns a site's scopes. home is the controller's.
func In(s *site.Site, home string) Scopes {
	return Scopes{site: s, inline: InlineDir(home)}
}

// Above are the layers that outrank the computer's project.
func (s Scopes) Above() []spec.Layer {
	if s.site.RemoteSession || s.site.Project == s.site.Settings.Shell.Home {
		return nil
	}
	return []spec.Layer{s.usersOwn(spec.ScopeProject, s.site.Project)}
}

// Below are the layers that the computer's project outranks.
func (s Scopes) Below() []spec.Layer {
	if home := s.site.Settings.Shell.Home; home != "" {
		return []spec.Layer{s.usersOwn(spec.ScopeUser, home), spec.Builtins()}
	}
	return []spec.Layer{spec.Builtins()}
}

// usersOwn is a folder on the user's machine. At a deputy it is empty: the run's
// manifest has the files that were there.
func (s Scopes) usersOwn(scope spec.Scope, dir string) spec.Layer {
	if s.site.AtDeputy {
		return spec.Layer{Scope: scope, FS: embed.FS{}, Dir: dir}
	}
	return spec.DirLayer(scope, dir)
}

// HasRemote reports whether the computer has a project of its own.
func (s Scopes) HasRemote() bool { return !s.site.Computer.IsLocal() && s.site.Root != "" }

func (s Scopes) remote(ctx context.Context) spec.Layer {
	return spec.Layer{Scope: spec.ScopeRemoteProject, FS: s.site.Link.Files(ctx, s.site.Root), Dir: s.site.Root}
}

// All are the layers in order of precedence. Reads from the computer wait for its link until ctx ends.
func (s Scopes) All(ctx context.Context) []spec.Layer {
	layers := s.Above()
	if s.HasRemote() {
		layers = append(layers, s.remote(ctx))
	}
	return append(layers, s.Below()...)
}

// ReadRemote gives read the computer's project, within the time limit.
func (s Scopes) ReadRemote(ctx context.Context, read func(spec.Layer) error) error {
	return s.site.Reach(ctx, Limit, func(ctx context.Context) error { return read(s.remote(ctx)) })
}

// Find looks a workflow up by path, or by name in order of precedence.
func (s Scopes) Find(ctx context.Context, name string) (spec.Source, error) {
	if source, settled, err := s.FindHere(name); settled {
		return source, err
	}
	return s.FindThere(ctx, name)
}

// FindHere looks as far as that takes no network. It is not settled if the
// computer's project has to be asked.
func (s Scopes) FindHere(name string) (source spec.Source, settled bool, err error) {
	switch {
	case spec.IsPath(name) && s.isThere(name):
		return source, false, nil
	case spec.IsPath(name):
		source, err = spec.ReadPath(s.site.User.Path(name))
	case !s.HasRemote() || strings.Contains(name, ":"):
		source, err = spec.Find(name, slices.Concat(s.Above(), s.Below())...)
	default:
		source, err = spec.Find(name, s.Above()...)
		if errors.As(err, new(*spec.NotFoundError)) {
			return source, false, nil
		}
	}
	return source, true, s.explain(err)
}

// isThere reports whether a path is on the computer. That holds for any path that the agent
// of a remote session gives, since its tools work there, apart from those of its inline scripts.
func (s Scopes) isThere(file string) bool {
	return s.site.User.Conversation != "" && !s.site.Computer.IsLocal() && path.Dir(path.Dir(file)) != s.inline
}

// FindThere finishes a lookup that FindHere could not.
func (s Scopes) FindThere(ctx context.Context, name string) (source spec.Source, err error) {
	err = s.ReadRemote(ctx, func(project spec.Layer) (err error) {
		if spec.IsPath(name) {
			source, err = scriptflow.ReadWithin(project, name)
		} else {
			source, err = spec.Find(name, append([]spec.Layer{project}, s.Below()...)...)
		}
		return err
	})
	return source, s.explain(err)
}

func (s Scopes) explain(err error) error {
	missing, ok := errors.AsType[*spec.NotFoundError](err)
	if !ok {
		return Invalid(err)
	}
	if s.site.RemoteSession && s.site.User.Conversation == "" {
		if own, notOwn := spec.Find(missing.Name, s.usersOwn(spec.ScopeProject, s.site.Project)); notOwn == nil {
			return jobs.Errorf(jobs.CodeInvalid, "%v on %s, and a session there leaves out this checkout's own: give its path, %s",
				err, s.site.Computer.Name, own.Path)
		}
	}
	var names []string
	for _, layer := range slices.Concat(s.Above(), s.Below()) {
		entries, _ := spec.List(layer) // only for a hint
		for _, entry := range entries {
			names = append(names, entry.Source.Name)
		}
	}
	if near := spec.Nearest(missing.Name, names); near != "" {
		return jobs.Errorf(jobs.CodeInvalid, "%v: did you mean %q?", err, near)
	}
	list := "packetflow workflows list"
	if !s.site.Computer.IsLocal() {
		list += " --computer " + s.site.Computer.Name
	}
	return jobs.Errorf(jobs.CodeInvalid, "%v: `%s` shows them all", err, list)
}

// Invalid marks a fault in a workflow as the user's to correct, unless it has a code.
func Invalid(err error) error {
	if jobs.CodeOf(err) == jobs.CodeFailed {
		return jobs.Errorf(jobs.CodeInvalid, "%v", err)
	}
	return err
}

// Reread returns a stored definition as its file is now. If that file has gone,
// it returns the stored one and found is false.
func (s Scopes) Reread(ctx context.Context, stored spec.Source) (source spec.Source, found bool, err error) {
	source = stored
	switch stored.Scope {
	case spec.ScopeBuiltin:
		return stored, true, nil
	case spec.ScopeRemoteProject:
		err = s.site.Reach(ctx, Limit, func(ctx context.Context) (err error) {
			source.Data, err = fs.ReadFile(s.site.Link.Files(ctx, path.Dir(stored.Path)), path.Base(stored.Path))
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
	return source, true, Invalid(err)
}
