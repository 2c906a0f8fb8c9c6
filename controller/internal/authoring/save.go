package authoring

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

var plainName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)

// Check refuses a request that could never be saved, before any model is paid.
func (r Request) Check() error {
	if strings.TrimSpace(r.Task) == "" {
		return jobs.Errorf(jobs.CodeInvalid, "the task is empty: say what the workflow should do")
	}
	if r.Name == "" {
		return nil
	}
	return r.checkName(r.Name, "choose another --name, or pass --overwrite")
}

func (r Request) path(name string) string {
	return filepath.Join(r.Dir, ".zcode", "workflows", name+".workflow.js")
}

// checkName refuses a name that is unfit for a file, or taken in the scope.
func (r Request) checkName(name, advice string) error {
	if !plainName().MatchString(name) {
		return jobs.Errorf(jobs.CodeInvalid,
			"the name %.120q must be up to 100 letters, digits, hyphens and underscores, as in review-docs", name)
	}
	existing, err := spec.Find(name, spec.DirLayer(spec.ScopeProject, r.Dir))
	switch {
	case errors.As(err, new(*spec.NotFoundError)):
		return nil
	case err != nil:
		return jobs.Errorf(jobs.CodeInvalid, "the name %q cannot be used: %v", name, err)
	case existing.Path != r.path(name):
		return jobs.Errorf(jobs.CodeInvalid, "the name %q belongs to %s: choose another", name, existing.Path)
	case !r.Overwrite:
		return jobs.Errorf(jobs.CodeInvalid, "%s exists: %s", existing.Path, advice)
	}
	return nil
}

// accept checks a draft and saves it. A fault that another draft could mend is
// a *runner.Error, or has jobs.CodeInvalid.
func (r Request) accept(ctx context.Context, scripts runner.Runner, text string) (path string, err error) {
	meta, _, err := scripts.Check(ctx, runner.Script{Path: "draft", Text: text})
	if err != nil {
		return "", err
	}
	text = strings.TrimSpace(text) + "\n"
	if !strings.HasPrefix(text, opening) {
		return "", jobs.Errorf(jobs.CodeInvalid, "the script must begin with %q, with nothing before it", opening)
	}
	if r.Name != "" && meta.Name != r.Name {
		return "", jobs.Errorf(jobs.CodeInvalid, "meta.name must be %q, and is %.120q", r.Name, meta.Name)
	}
	path = r.path(meta.Name)
	// A replay may find what it saved before the controller ended.
	if saved, err := spec.ReadPath(path); err == nil && plainName().MatchString(meta.Name) && string(saved.Data) == text {
		return path, nil
	}
	if err := r.checkName(meta.Name, "choose another name"); err != nil {
		return "", err
	}
	if err := r.save(path, text); err != nil {
		return "", fmt.Errorf("cannot save the script: %w; mend that, and resume the run", err)
	}
	return path, nil
}

// save writes the file whole or not at all.
func (r Request) save(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	staged := filepath.Join(staging, "script")
	if err := os.WriteFile(staged, []byte(text), 0o666); err != nil {
		return err
	}
	if r.Overwrite {
		return os.Rename(staged, path)
	}
	return os.Link(staged, path) // unlike a rename, it fails if the file has appeared since
}
