package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/internal/lazy"
)

// counterpart maps a path of a checkout that t stands in for to its place in
// t. A path that t only links to has none.
func (t *tree) counterpart(path string) (string, bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if slices.ContainsFunc(t.Linked, func(linked string) bool { _, ok := within(linked, path); return ok }) {
		return "", false
	}
	for _, source := range t.Sources {
		if rel, ok := within(source, path); ok {
			return filepath.Join(t.Top, rel), true
		}
	}
	return "", false
}

// treeEnv is what makes commands in t use t's code. Search paths and
// editable Python installs name the root, so tests would pass or fail on that.
func (o *opening) treeEnv(t *tree) []string {
	base := o.spec.Env.Base
	if base == nil {
		base = o.env()
	}
	base = slices.Clone(base)
	for _, pair := range o.spec.Env.Set {
		base = append(base, os.Expand(pair, func(name string) string { return envlist.Get(base, name) }))
	}
	base = append(base, o.spec.Env.Given...)
	// A job that only reads cannot write the index, so git must not try to refresh it.
	env := []string{"GIT_OPTIONAL_LOCKS=0"}
	if t.GitConfig != "" {
		env = append(env, "GIT_CONFIG_PARAMETERS="+strings.TrimSpace(envlist.Get(base, "GIT_CONFIG_PARAMETERS")+" "+t.GitConfig))
	}
	for _, name := range []string{"PYTHONPATH", "NODE_PATH", "GOWORK"} {
		given := filepath.SplitList(envlist.Get(base, name))
		var paths []string
		if name == "PYTHONPATH" {
			paths = editablePaths(t, base)
		}
		changed := len(paths) > 0
		for _, path := range given {
			if moved, ok := t.counterpart(path); ok && exists(moved) {
				path = moved
				changed = true
			}
			paths = append(paths, path)
		}
		if changed {
			env = append(env, name+"="+strings.Join(paths, string(filepath.ListSeparator)))
		}
	}
	return env
}

// editablePaths lists the folders of t that stand for editable installs, in
// any Python environment that a job there is likely to use.
func editablePaths(t *tree, env []string) []string {
	homes := slices.Concat(t.Linked, []string{
		envlist.Get(env, "VIRTUAL_ENV"), envlist.Get(env, "CONDA_PREFIX"), filepath.Join(envlist.Get(env, "HOME"), ".local"),
	})
	for _, source := range t.Sources {
		homes = append(homes, filepath.Join(source, t.Prefix, ".venv"), filepath.Join(source, t.Prefix, "venv"))
	}
	for _, path := range t.Foreign {
		homes = append(homes, filepath.Join(t.Top, path))
	}
	var paths []string
	for _, home := range homes {
		if !filepath.IsAbs(home) {
			continue
		}
		for _, path := range installedPaths(os.DirFS(home)) {
			if moved, ok := t.counterpart(path); ok && exists(moved) && !slices.Contains(paths, moved) {
				paths = append(paths, moved)
			}
		}
	}
	return paths
}

var (
	// An installer writes either a folder on a line of a .pth file, or a
	// module that maps each package's name to its folder.
	pthLine      = lazy.Regexp(`(?m)^/[^\r\n]*`)
	finderTable  = lazy.Regexp(`(?m)^MAPPING\b.*`)
	finderFolder = lazy.Regexp(`'(/[^']*)'`)
)

// installedPaths lists the import paths that an environment's editable
// installs add.
func installedPaths(home fs.FS) []string {
	var paths []string
	sites, _ := fs.Glob(home, "lib/python*/site-packages") // the patterns are valid
	for _, site := range sites {
		entries, _ := fs.ReadDir(home, site)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasSuffix(name, ".pth"):
				text, _ := fs.ReadFile(home, site+"/"+name)
				paths = append(paths, pthLine().FindAllString(string(text), -1)...)
			case strings.HasPrefix(name, "__editable__") && strings.HasSuffix(name, "_finder.py"):
				text, _ := fs.ReadFile(home, site+"/"+name)
				for _, match := range finderFolder().FindAllSubmatch(finderTable().Find(text), -1) {
					paths = append(paths, filepath.Dir(string(match[1])))
				}
			}
		}
	}
	return paths
}
