package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Git stores a file in one form and checks it out in another. Its own
// conversions change line endings and encodings. A filter is any program,
// which only the machines that have it set up can run.

// Settings is a repository's configuration. A key's section and name are in lower case.
type Settings map[string]string

// Settings reads the whole configuration.
func (g Git) Settings(ctx context.Context) (Settings, error) {
	pairs, err := g.List(ctx, "config", "-z", "--list")
	settings := Settings{}
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "\n")
		if !hasValue {
			value = "true"
		}
		settings[key] = value
	}
	return settings, err
}

// Is reports whether a key is set to one of git's ways to write want.
func (s Settings) Is(key string, want bool) bool {
	switch strings.ToLower(s[key]) {
	case "true", "yes", "on", "1":
		return want
	case "false", "no", "off", "0":
		return !want
	}
	return false
}

// HasFilter reports whether a filter is set up. Git LFS does not count: its
// content travels apart, and both machines are expected to have it.
func (s Settings) HasFilter(name string) bool {
	key := "filter." + name
	return name != LFS && s[key+".clean"]+s[key+".smudge"]+s[key+".process"] != ""
}

// LFS is the name of Git LFS's filter.
const LFS = "lfs"

// Filters lists the filters for which HasFilter holds.
func (s Settings) Filters() []string {
	var names []string
	listed := map[string]bool{}
	for key := range s {
		rest, ok := strings.CutPrefix(key, "filter.")
		name := rest[:max(strings.LastIndex(rest, "."), 0)]
		if ok && s.HasFilter(name) && !listed[name] {
			listed[name] = true
			names = append(names, name)
		}
	}
	return names
}

// FiltersOff returns the key=value settings that turn filters off.
func FiltersOff(names ...string) []string {
	var settings []string
	for _, name := range names {
		key := "filter." + name
		settings = append(settings, key+".process=", key+".smudge=", key+".clean=", key+".required=false")
	}
	return settings
}

// PlainMerges returns the key=value settings that replace each merge driver
// with git's own. A driver may settle a conflict by dropping one side.
func (s Settings) PlainMerges() []string {
	var settings []string
	for key := range s {
		if strings.HasPrefix(key, "merge.") && strings.HasSuffix(key, ".driver") {
			settings = append(settings, key+"=git merge-file --quiet %A %O %B || exit 1")
		}
	}
	return settings
}

// OfFilters returns the key=value settings of the named filters.
func (s Settings) OfFilters(names ...string) []string {
	var settings []string
	for _, name := range names {
		for _, part := range []string{"clean", "smudge", "process", "required"} {
			key := "filter." + name + "." + part
			if s[key] != "" {
				settings = append(settings, key+"="+s[key])
			}
		}
	}
	return settings
}

// DescribeFilter joins a filter's name and its commands.
func (s Settings) DescribeFilter(name string) string {
	key := "filter." + name
	return strings.Join([]string{name, s[key+".clean"], s[key+".smudge"], s[key+".process"]}, " ")
}

// Strict makes the failure of any of the named filters an error. Git would use
// the content unfiltered.
func (g Git) Strict(s Settings, names ...string) Git {
	for _, name := range names {
		if !s.HasFilter(name) {
			continue
		}
		key := "filter." + name
		g = g.Config(key + ".required=true")
		for _, direction := range []string{".clean", ".smudge"} {
			if s[key+direction]+s[key+".process"] == "" {
				g = g.Config(key + direction + "=cat")
			}
		}
	}
	return g
}

// Attributes are those that are set on one path, or have a value there.
type Attributes map[string]string

// Attributes looks up the named attributes. A path that has none is left out.
func (g Git) Attributes(ctx context.Context, paths []string, names ...string) (map[string]Attributes, error) {
	found := map[string]Attributes{}
	if len(paths) == 0 {
		return found, nil
	}
	out, err := g.Env("GIT_FLUSH=0").Feed(ctx, nulEnded(paths), append([]string{"check-attr", "-z", "--stdin"}, names...)...)
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		path, name, value := fields[0], fields[1], fields[2]
		if value == "unspecified" || value == "unset" {
			continue
		}
		if found[path] == nil {
			found[path] = Attributes{}
		}
		found[path][name] = value
	}
	return found, err
}

// Aside returns the repository with a new, empty working tree in dir. Git
// then takes the .gitattributes files from the index.
func (r Repo) Aside(dir string) (Repo, error) {
	empty, err := os.MkdirTemp(dir, "aside-")
	r.Git = r.In(empty).Env("GIT_WORK_TREE=" + empty)
	return r, err
}

// Render writes paths of the index as a checkout would, and returns the new
// folder in dir that holds them.
func (r Repo) Render(ctx context.Context, dir string, paths []string) (string, error) {
	into, err := os.MkdirTemp(dir, "files-")
	if err != nil {
		return "", err
	}
	return into, r.CheckOut(ctx, paths, "--prefix="+into+string(filepath.Separator))
}

// Clean keeps the content of file as git would store it at path, and returns its id.
func (g Git) Clean(ctx context.Context, path, file string) (string, error) {
	return g.Text(ctx, "hash-object", "-w", "--path="+path, "--", file)
}

// Extract writes an object to a new file, with no conversion.
func (g Git) Extract(ctx context.Context, entry Entry, file string) error {
	perm := os.FileMode(0o666)
	if entry.Mode == ModeExecutable {
		perm = 0o777
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := g.Stream(ctx, nil, out, "cat-file", "blob", entry.ID); err != nil {
		return err
	}
	return out.Close()
}
