package lookup

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

var (
	sessionForm = lazy.Regexp(`^[\w-]{1,64}$`)
	errTooLong  = jobs.Errorf(jobs.CodeInvalid, "the script is over the limit of %d KiB", spec.MaxScriptSize>>10)
)

// SaveInline saves a script that came as text in its session's folder, so that it can be edited.
func (s Scopes) SaveInline(script string) (spec.Source, error) {
	if len(script) > spec.MaxScriptSize {
		return spec.Source{}, errTooLong
	}
	session := cmp.Or(s.site.User.Session, "other")
	if !sessionForm().MatchString(session) {
		return spec.Source{}, jobs.Errorf(jobs.CodeInvalid, "%.80q cannot name a session", session)
	}
	name := activity.NewID(fmt.Sprintf("%.4x-", sha256.Sum256([]byte(script))), 4)
	path := filepath.Join(s.inline, session, name+".workflow.js")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return spec.Source{}, err
	}
	source := spec.Source{Name: name, Scope: spec.ScopeInline, Kind: spec.KindScript, Path: path, Data: []byte(script)}
	return source, os.WriteFile(path, source.Data, 0o600)
}

// InlineDir has a folder of inline scripts for each session. home is the controller's.
func InlineDir(home string) string { return filepath.Join(home, "scripts") }

// ReadInline returns the text of an inline script.
func ReadInline(home, path string) (string, error) {
	if filepath.Dir(filepath.Dir(filepath.Clean(path))) != InlineDir(home) {
		return "", jobs.Errorf(jobs.CodeInvalid, "%s is not an inline script", path)
	}
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", jobs.Errorf(jobs.CodeNotFound, "there is no script %s: to save a new one, give Workflow its text", path)
	case err != nil:
		return "", err
	case len(data) > spec.MaxScriptSize:
		return "", errTooLong
	case !utf8.Valid(data):
		return "", jobs.Errorf(jobs.CodeInvalid, "%s has been saved in another encoding than UTF-8, so it cannot be read", path)
	}
	return string(data), nil
}

// RewriteInline replaces the text of an inline script, unless someone has changed
// it from old. It is safe to repeat.
func RewriteInline(home, path, old, text string) error {
	now, err := ReadInline(home, path)
	switch {
	case err != nil || now == text:
		return err
	case now != old:
		return jobs.Errorf(jobs.CodeInvalid, "%s was changed while this edit waited, and is left as it is: read it again first", path)
	case len(text) > spec.MaxScriptSize:
		return errTooLong
	}
	// A rename keeps a full disk from leaving half a script.
	next := path + ".new"
	if err := os.WriteFile(next, []byte(text), 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(next))
	}
	return os.Rename(next, path)
}
