package scriptflow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/spec"
)

// layers is the scopes in which the script may name things. Nothing can stand
// in for a part of a built-in, and a computer's script has no local project.
func (s *script) layers(ctx context.Context) (layers []spec.Layer) {
	all := []spec.Layer{spec.Builtins()}
	if !s.trusted() {
		all = s.Layers(ctx)
	}
	for _, layer := range all {
		if layer.Scope != spec.ScopeProject || s.source.Scope != spec.ScopeRemoteProject {
			layers = append(layers, s.frozen(ctx, layer))
		}
	}
	return layers
}

// frozen is a layer in which each file stays as the run first read it.
func (f *flow) frozen(ctx context.Context, layer spec.Layer) spec.Layer {
	files := layer.FS
	layer.FS = recalledFS{FS: files, read: func(name string) ([]byte, error) {
		return f.run.Recall(ctx, manifest.FileName(layer.Scope, name), func() ([]byte, error) { return fs.ReadFile(files, name) })
	}}
	return layer
}

// recalledFS reads whole files through a function, and lists folders as they are.
type recalledFS struct {
	fs.FS
	read func(name string) ([]byte, error)
}

func (r recalledFS) ReadFile(name string) ([]byte, error) { return r.read(name) }

func (r recalledFS) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(r.FS, name) }

// readHere reads a workflow by its path on the user's machine. A handed-off run has only those that were sent.
func (f *flow) readHere(ctx context.Context, file string) (spec.Source, error) {
	file = path.Clean(file)
	m, name := f.run.Manifest(), manifest.FileName(spec.ScopePath, file)
	if _, sent := m.Found.Files[name]; m.Handed && !sent {
		f.run.Want(file)
		return spec.Source{}, f.notSent(file)
	}
	data, err := f.run.Recall(ctx, name, func() ([]byte, error) {
		source, err := spec.ReadPath(file)
		return source.Data, err
	})
	return sourceAt(spec.ScopePath, file, data), err
}

func (f *flow) notSent(workflow string) error {
	return refusef(kindNotSent,
		"the workflow %.200q was not sent with the run: `packetflow workflows resume %s` sends it, if your machine has it",
		workflow, f.run.Manifest().Run)
}

// readPath reads the script that workflow({scriptPath}) names. A relative path
// starts at the project, or else beside the calling script.
func (s *script) readPath(ctx context.Context, file string) (source spec.Source, err error) {
	place := s.run.Manifest().Place
	dir, read := place.Project, func(file string) (spec.Source, error) { return s.readHere(ctx, file) }
	// A script that came from a computer, or works for one, reads nothing here.
	if place.RemoteSession || s.source.Scope == spec.ScopeRemoteProject {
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
	unsent := errors.As(err, new(refusal))
	if !missing(err) && !unsent {
		return source, err
	}
	// The second place is tried even if the first was only not sent, so that one resume brings both.
	beside, besideErr := read(path.Join(path.Dir(s.source.Path), file))
	if missing(besideErr) || unsent {
		return source, err
	}
	return beside, besideErr
}

func missing(err error) bool { return absent(err) || errors.Is(err, errOutside) }

var errOutside = errors.New("outside the project on the computer")

// ReadWithin reads a workflow of the computer's project, by its path there.
func ReadWithin(project spec.Layer, file string) (spec.Source, error) {
	file = path.Clean(file)
	if !path.IsAbs(file) {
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
	return sourceAt(project.Scope, file, data), nil
}

func sourceAt(scope spec.Scope, file string, data []byte) spec.Source {
	source := spec.Source{Scope: scope, Kind: spec.KindScript, Path: file, Data: data}
	source.Name = strings.TrimSuffix(strings.TrimSuffix(path.Base(file), path.Ext(file)), ".workflow")
	if strings.EqualFold(path.Ext(file), ".toml") {
		source.Kind = spec.KindTOML
	}
	return source
}
