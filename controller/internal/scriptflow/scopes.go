package scriptflow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/spec"
)

// layers is the scopes in which the script may name things. Nothing can stand
// in for a part of a built-in, and a computer's script has no local project.
func (s *script) layers(ctx context.Context) []spec.Layer {
	if s.trusted() {
		return []spec.Layer{spec.Builtins()}
	}
	return slices.DeleteFunc(slices.Clone(s.Layers(ctx)), func(layer spec.Layer) bool {
		return layer.Scope == spec.ScopeProject && s.source.Scope == spec.ScopeRemoteProject
	})
}

// readPath reads the script that workflow({scriptPath}) names. A relative path
// starts at the project, or else beside the calling script.
func (s *script) readPath(ctx context.Context, file string) (source spec.Source, err error) {
	dir, read := s.Project, spec.ReadPath
	// A script that came from a computer, or works for one, reads nothing here.
	if dir == "" || s.source.Scope == spec.ScopeRemoteProject {
		project := s.layers(ctx)[0]
		if project.Scope != spec.ScopeRemoteProject {
			return source, errors.New("the computer has no project to find a scriptPath in: name the workflow instead")
		}
		dir, read = project.Dir, func(file string) (spec.Source, error) { return ReadWithin(project, file) }
	}
	if path.IsAbs(file) {
		return read(file)
	}
	source, err = read(path.Join(dir, file))
	if absent(err) || errors.Is(err, errOutside) {
		if beside, besideErr := read(path.Join(path.Dir(s.source.Path), file)); !absent(besideErr) && !errors.Is(besideErr, errOutside) {
			return beside, besideErr
		}
	}
	return source, err
}

var errOutside = errors.New("outside the project on the computer")

// ReadWithin reads a workflow of the computer's project, by its path there.
func ReadWithin(project spec.Layer, file string) (spec.Source, error) {
	if file = path.Clean(file); !path.IsAbs(file) {
		file = path.Join(project.Dir, file)
	}
	inside, ok := strings.CutPrefix(file, strings.TrimSuffix(project.Dir, "/")+"/")
	if !ok {
		return spec.Source{}, fmt.Errorf("%s is %w, %s", file, errOutside, project.Dir)
	}
	data, err := fs.ReadFile(project.FS, inside)
	if err != nil {
		return spec.Source{}, fmt.Errorf("cannot read the workflow %s on the computer: %w", file, err)
	}
	source := spec.Source{Scope: project.Scope, Kind: spec.KindScript, Path: file, Data: data}
	source.Name = strings.TrimSuffix(strings.TrimSuffix(path.Base(file), path.Ext(file)), ".workflow")
	if path.Ext(file) == ".toml" {
		source.Kind = spec.KindTOML
	}
	return source, nil
}
