package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/jobs"
)

const (
	settingsFile = ".packetflow.toml"
	maxSettings  = 64 << 10
)

// settings is the [worktree] table of a project's .packetflow.toml.
type settings struct {
	Link  []string `toml:"link" json:"link,omitempty"`
	Copy  []string `toml:"copy" json:"copy,omitempty"`
	Setup string   `toml:"setup" json:"setup,omitempty"`
}

// readSettings reads the settings of the project in dir, which may have none.
func readSettings(dir string) (settings, error) {
	file := filepath.Join(dir, settingsFile)
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return settings{}, nil
	case err != nil:
		return settings{}, err
	case !info.Mode().IsRegular() || info.Size() > maxSettings:
		return settings{}, jobs.Errorf(jobs.CodeInvalid, "%s must be a file of at most %d KiB", file, maxSettings>>10)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return settings{}, err
	}
	s, err := parseSettings(string(data))
	if err != nil {
		return s, jobs.Errorf(jobs.CodeInvalid, "%s: %v", file, err)
	}
	return s, nil
}

func parseSettings(text string) (settings, error) {
	if strings.ContainsRune(text, 0) {
		return settings{}, errors.New("this is UTF-16 or binary: save it as UTF-8")
	}
	var file struct {
		Worktree settings `toml:"worktree"`
	}
	// A CR inside a setup of several lines would reach the shell.
	meta, err := toml.Decode(strings.ReplaceAll(text, "\r\n", "\n"), &file)
	if err != nil {
		return settings{}, err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return settings{}, fmt.Errorf("unknown key %q: the keys are link, copy and setup, under [worktree]", unknown[0].String())
	}
	s := file.Worktree
	s.Setup = strings.TrimSpace(s.Setup)
	if err := errors.Join(cleanPaths("link", s.Link), cleanPaths("copy", s.Copy)); err != nil {
		return settings{}, err
	}
	for _, linked := range s.Link {
		if slices.Contains(s.Copy, linked) {
			return settings{}, fmt.Errorf("%q is in both link and copy: keep one", linked)
		}
	}
	return s, nil
}

func cleanPaths(key string, paths []string) error {
	for i, given := range paths {
		clean := path.Clean(given)
		if _, err := path.Match(clean, ""); err != nil {
			return fmt.Errorf("%s: %q is not a valid pattern", key, given)
		}
		if clean == "." || !filepath.IsLocal(clean) || strings.HasPrefix(clean, "~/") || inGitDir(clean) {
			return fmt.Errorf("%s: %q must be a relative path inside the project, and outside .git", key, given)
		}
		paths[i] = clean
	}
	return nil
}

func inGitDir(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}
