// Package environ builds the environment of a job's commands.
package environ

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/jobs"
)

// Vars maps the names of variables to their values.
type Vars map[string]string

// Parse reads NAME=value pairs. A later one wins.
func Parse(pairs []string) Vars {
	vars := Vars{}
	vars.Add(pairs)
	return vars
}

// unattended keeps tools from waiting for a terminal that is not there, and
// git from writing its index just to read it.
var unattended = []string{
	"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GIT_EDITOR=true",
	"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "TERM=dumb",
}

// ForJobs returns base as jobs get it, with the pairs in set on top. Each of
// their values may refer to earlier variables as $NAME.
func ForJobs(base Vars, set []string) Vars {
	vars := base.Without([]string{"PWD", "OLDPWD", "SHLVL", "_", "SSH_TTY", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"})
	vars.Add(unattended)
	if vars["PATH"] == "" {
		vars["PATH"] = "/usr/local/bin:/usr/bin:/bin"
	}
	for _, pair := range set {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			vars[name] = os.Expand(value, vars.Get)
		}
	}
	return vars
}

// Add sets NAME=value pairs as they are.
func (v Vars) Add(pairs []string) {
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			v[name] = value
		}
	}
}

// Get is empty for a variable that is not set.
func (v Vars) Get(name string) string { return v[name] }

// Without returns a copy that lacks the named variables.
func (v Vars) Without(names []string) Vars {
	rest := make(Vars, len(v))
	maps.Copy(rest, v)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// List returns the NAME=value pairs in order.
func (v Vars) List() []string {
	pairs := make([]string, 0, len(v))
	for name, value := range v {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// LookPath finds a program as a shell in dir with these variables would,
// except that it passes over the relative entries of PATH, so that a project cannot supply one.
func (v Vars) LookPath(program, dir string) (string, error) {
	var candidates []string
	switch {
	case filepath.IsAbs(program):
		candidates = []string{program}
	case strings.Contains(program, "/"):
		candidates = []string{filepath.Join(dir, program)}
	default:
		for _, folder := range filepath.SplitList(v["PATH"]) {
			if filepath.IsAbs(folder) {
				candidates = append(candidates, filepath.Join(folder, program))
			}
		}
	}
	const executable = 1
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && syscall.Access(path, executable) == nil {
			return path, nil
		}
	}
	return "", jobs.Errorf(jobs.CodeNotFound,
		"the program %q is not on the computer's PATH (%s): install it, or add its folder", program, v["PATH"])
}

// Find is LookPath, from the root folder, on the PATH that getenv gives.
func Find(getenv func(string) string, program string) (string, error) {
	return Vars{"PATH": getenv("PATH")}.LookPath(program, "/")
}

// Has reports whether a program is on the PATH.
func (v Vars) Has(program string) bool {
	_, err := v.LookPath(program, "/")
	return err == nil
}

// Attend fits a job's variables to a person at a terminal of the given name, who has use for a pager and an editor.
func (v Vars) Attend(terminal string) {
	for _, pair := range unattended {
		if name, value, _ := strings.Cut(pair, "="); v[name] == value && name != "GIT_OPTIONAL_LOCKS" {
			delete(v, name)
		}
	}
	if terminal != "" {
		v["TERM"] = terminal
	}
}
