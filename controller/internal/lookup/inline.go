package lookup

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

var sessionForm = regexp.MustCompile(`^[\w-]{1,64}$`)

// SaveInline saves a script that came as text in its session's folder, so that it can be edited.
func (s Scopes) SaveInline(script string) (spec.Source, error) {
	if len(script) > spec.MaxScriptSize {
		return spec.Source{}, jobs.Errorf(jobs.CodeInvalid, "the script is over the limit of %d KiB", spec.MaxScriptSize>>10)
	}
	session := cmp.Or(s.site.User.Session, "other")
	if !sessionForm.MatchString(session) {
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
