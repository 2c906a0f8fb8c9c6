package lookup

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// maxBundle bounds the files that travel with a handed-off script. It leaves
// room in the manifest for those of the computer's project.
const maxBundle = manifest.MaxFound / 2

// bundled are the files of a layer that a script could name.
var bundled = []string{
	".packetcode/workflows/*.toml", ".zcode/workflows/*.workflow.js", ".claude/workflows/*.js",
	"{.zcode,.claude}/agents/**/*.md", "{.zcode,.claude}/skills/**/SKILL.md",
}

// namedPath finds the paths that a script gives to workflow() as they stand.
var namedPath = lazy.Regexp("scriptPath[\"']?\\s*:\\s*[\"'`]([^\"'`$\\n]+)[\"'`]")

// Bundle adds to what a run has found all that its script could name on the user's
// machine, since a deputy cannot look there. What the run has read already stays.
func (s Scopes) Bundle(m *manifest.Manifest) (manifest.Found, error) {
	b := bundle{Found: m.Found}
	b.Files = map[string]manifest.File{}
	for name, file := range m.Found.Files {
		b.add(name, file)
	}
	for _, layer := range slices.Concat(s.Above(), s.Below()) {
		if layer.Scope != spec.ScopeBuiltin {
			b.addLayer(layer)
		}
	}
	if !m.Place.RemoteSession && m.Definition.Scope != spec.ScopeRemoteProject {
		b.addPaths(m)
	}
	if b.size > maxBundle {
		return b.Found, jobs.Errorf(jobs.CodeInvalid,
			"a script takes your workflows, agent types and skills with it, and they are over the limit of %d MiB: "+
				"move some out of .claude, .zcode and .packetcode, or keep the run here with --hand-off=false", maxBundle>>20)
	}
	return b.Found, nil
}

type bundle struct {
	manifest.Found
	size int
}

func (b *bundle) add(name string, file manifest.File) {
	if _, known := b.Files[name]; !known {
		b.Files[name] = file
		b.size += len(file.Data)
	}
}

func (b *bundle) addLayer(layer spec.Layer) {
	for _, pattern := range bundled {
		names, _ := doublestar.Glob(layer.FS, pattern, doublestar.WithFilesOnly()) // a folder that cannot be listed has none
		for i := 0; i < len(names) && b.size <= maxBundle; i++ {
			b.add(manifest.FileName(layer.Scope, names[i]), manifest.NewFile(fs.ReadFile(layer.FS, names[i])))
		}
	}
}

// addPaths adds the workflows that the script names by a path, and those that the
// run has paused for. The latter are asked for by the computer, which must not get any
// file that it likes, so they must lie in the project or beside the script.
func (b *bundle) addPaths(m *manifest.Manifest) {
	dirs := []string{m.Place.Project}
	if m.Definition.Path != "" {
		dirs = append(dirs, path.Dir(m.Definition.Path))
	}
	var files []string
	for _, match := range namedPath().FindAllSubmatch(m.Definition.Data, -1) {
		for _, dir := range dirs {
			file := string(match[1])
			if !path.IsAbs(file) {
				file = path.Join(dir, file)
			}
			files = append(files, path.Clean(file))
		}
	}
	for _, file := range m.Found.Wanted {
		if slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path.Clean(file), dir+"/") }) {
			files = append(files, path.Clean(file))
		} else if path.IsAbs(file) && !slices.Contains(files, file) {
			const outside = "%s is sent with a handed-off run only if it lies in the project or beside the script, " +
				"or is written out in the script"
			b.add(manifest.FileName(spec.ScopePath, file), manifest.NewFile(nil, fmt.Errorf(outside, file)))
		}
	}
	for _, file := range files {
		source, err := spec.ReadPath(file)
		b.add(manifest.FileName(spec.ScopePath, file), manifest.NewFile(source.Data, err))
	}
}
