package kind

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/conversation"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// script reads or rewrites an inline script for the agent's file tools, which
// cannot reach packetflow's home, and in a remote session not even its machine.
func (t talk) script(m *manifest.Manifest, call jobs.ToolCall) (string, error) {
	var file jobs.AskedFile
	if err := json.Unmarshal([]byte(call.Arguments), &file); err != nil {
		return "", err
	}
	if !t.knows(m, filepath.Clean(file.Path)) {
		return "", jobs.Errorf(jobs.CodeInvalid,
			"%s is not the scriptPath of one of this conversation's runs: to save a new script, give Workflow its text", file.Path)
	}
	if call.Name == jobs.ToolReadFile {
		return lookup.ReadInline(t.Sites.Home, file.Path)
	}
	return "", lookup.RewriteInline(t.Sites.Home, file.Path, file.Old, file.New)
}

// knows reports whether a script is the conversation's own, or that of a run on its
// computer which it has been told of. No computer may rewrite what another will run.
func (t talk) knows(m *manifest.Manifest, path string) bool {
	if filepath.Dir(path) == filepath.Join(lookup.InlineDir(t.Sites.Home), m.Run) {
		return true
	}
	return slices.ContainsFunc(conversation.Known(m.Turns), func(id string) bool {
		run, err := t.Store.Run(id)
		return err == nil && run.Manifest.Definition.Path == path && run.Computer == m.Place.Computer.Name
	})
}
