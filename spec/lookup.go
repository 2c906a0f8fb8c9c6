package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
)

const (
	claudeFolder = ".claude/workflows"
	maxNameSize  = 200
	// listWidth bounds the names that List reads at once.
	listWidth = 32
)

// Layer is one scope's files.
type Layer struct {
	Scope Scope
	// FS is rooted at the project or home folder, and is used concurrently.
	FS fs.FS
	// Dir is that folder as it is shown in paths.
	Dir string
}

// location is where one language's files lie within a layer.
type location struct {
	folder, suffix string
	kind           Kind
}

func (l Layer) locations() []location {
	if l.Scope == ScopeBuiltin {
		return []location{{".", ".toml", KindTOML}, {".", ".workflow.js", KindScript}}
	}
	return []location{
		{".packetcode/workflows", ".toml", KindTOML},
		{".zcode/workflows", ".workflow.js", KindScript},
		{claudeFolder, ".js", KindScript},
	}
}

// NotFoundError says that no layer has a workflow of this name.
type NotFoundError struct{ Name string }

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("no workflow is named %q", e.Name)
}

// Find returns the workflow from the first layer that has the name;
// builtin:NAME and user:NAME look in that scope alone. A layer costs one round
// of concurrent fs.ReadFile calls, and is touched only if those before it lack
// the name. The error is a *NotFoundError, an *Error for a bad name or file,
// or wraps the layer's own; none falls back to a later layer.
func Find(name string, layers ...Layer) (Source, error) {
	bare := name
	if prefix, rest, ok := strings.Cut(name, ":"); ok && (Scope(prefix) == ScopeBuiltin || Scope(prefix) == ScopeUser) {
		bare = rest
		layers = slices.DeleteFunc(slices.Clone(layers), func(l Layer) bool { return l.Scope != Scope(prefix) })
	}
	if !validName(bare) {
		return Source{}, &Error{Err: fmt.Errorf(
			"%.220q is not a workflow's name: a name has 1 to %d bytes, no slash or control character, and no leading dot",
			name, maxNameSize)}
	}
	for _, layer := range layers {
		source, found, err := layer.read(bare, layer.locations())
		if err != nil {
			return Source{}, err
		}
		if found {
			return source, nil
		}
	}
	return Source{}, &NotFoundError{name}
}

func validName(name string) bool {
	return name != "" && len(name) <= maxNameSize && name[0] != '.' && utf8.ValidString(name) &&
		!strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// absent reports whether a file is missing. That includes a path through a plain file, as when .claude is no folder.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// read looks for one name. With an error, the source still says which file.
func (l Layer) read(name string, locations []location) (source Source, found bool, err error) {
	sources, errs := make([]Source, len(locations)), make([]error, len(locations))
	var reads sync.WaitGroup
	for i, at := range locations {
		file := path.Join(at.folder, name+at.suffix)
		sources[i] = Source{Name: name, Scope: l.Scope, Kind: at.kind}
		if l.Scope != ScopeBuiltin {
			sources[i].Path = path.Join(l.Dir, file)
		}
		reads.Go(func() { sources[i].Data, errs[i] = fs.ReadFile(l.FS, file) })
	}
	reads.Wait()
	var paths []string
	for i, err := range errs {
		if err == nil {
			source = sources[i]
			paths = append(paths, source.Path)
		} else if !absent(err) {
			return sources[i], false, fmt.Errorf("cannot read the %s workflow %s: %w", l.Scope, sources[i].Path, err)
		}
	}
	if len(paths) > 1 {
		clash := fmt.Errorf("the name %q is defined by %s; rename or remove all but one", name, strings.Join(paths, " and "))
		return source, true, &Error{Err: clash}
	}
	return source, len(paths) == 1, source.checkSize()
}

// Entry is one name of a layer. With Err set, Source has no Data.
type Entry struct {
	Source Source
	Err    error
}

// List reads every workflow of a layer, sorted by name. It fails only when a
// folder cannot be listed; a fault in one file is in that file's Entry.
func List(layer Layer) ([]Entry, error) {
	names, err := layer.names()
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(names))
	var reads errgroup.Group
	reads.SetLimit(listWidth)
	for i, name := range slices.Sorted(maps.Keys(names)) {
		reads.Go(func() error {
			source, _, err := layer.read(name, names[name])
			if err != nil {
				source.Data = nil
			}
			entries[i] = Entry{source, err}
			return nil
		})
	}
	err = reads.Wait()
	// A file may have gone since its folder was listed.
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Source.Name == "" }), err
}

// names maps each name in the layer to the locations that have it.
func (l Layer) names() (map[string][]location, error) {
	locations := l.locations()
	files := make([][]fs.DirEntry, len(locations))
	var reads errgroup.Group
	for i, at := range locations {
		reads.Go(func() (err error) {
			files[i], err = fs.ReadDir(l.FS, at.folder)
			if err != nil && !absent(err) {
				return fmt.Errorf("cannot list the %s workflows in %s: %w", l.Scope, path.Join(l.Dir, at.folder), err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	names := map[string][]location{}
	for i, at := range locations {
		for _, file := range files[i] {
			if name, ok := strings.CutSuffix(file.Name(), at.suffix); ok && validName(name) {
				names[name] = append(names[name], at)
			}
		}
	}
	return names, nil
}
