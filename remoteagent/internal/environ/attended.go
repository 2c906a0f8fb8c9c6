package environ

import "strings"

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
