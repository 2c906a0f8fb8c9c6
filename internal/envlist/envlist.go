// Package envlist reads an environment that is a list of NAME=value pairs. A daemon
// works with its clients' environments, where os.Getenv and exec.LookPath see only its own.
package envlist

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Get returns the last value that env gives name, or "".
func Get(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// LookPath finds a program on env's PATH, and is empty if there is none.
// It skips relative entries, so that a project cannot supply the program.
func LookPath(env []string, program string) string {
	for _, dir := range filepath.SplitList(Get(env, "PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	return ""
}
