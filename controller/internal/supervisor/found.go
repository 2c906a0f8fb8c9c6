package supervisor

import (
	"context"
	"maps"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// amend adds to the manifest. Copies of it share its maps and slices, so edit
// must replace those that it changes.
func (r *record) amend(edit func(*manifest.Manifest)) {
	r.change(func(b *store.Batch) bool {
		edit(&r.run.Manifest)
		b.Manifest(&r.run.Manifest)
		return true
	})
}

// Recall gives the file that the run has under a name, and the first time reads it.
func (r *record) Recall(ctx context.Context, name string, read func() ([]byte, error)) ([]byte, error) {
	found := r.Manifest().Found
	if file, ok := found.Files[name]; ok {
		return file.Read()
	}
	data, err := read()
	if err != nil && (ctx.Err() != nil || jobs.CodeOf(err) == jobs.CodeUnreachable) {
		return nil, err // it says nothing of the file
	}
	if found.Size()+len(data) > manifest.MaxFound {
		return nil, activity.Pausef("size_limit",
			"the run's workflows, agent types and skills are over the limit of %d MiB", manifest.MaxFound>>20)
	}
	file := manifest.NewFile(data, err)
	r.amend(func(m *manifest.Manifest) { m.Found.Files, file = withFirst(m.Found.Files, name, file) })
	return file.Read()
}

// Choose gives the model that the run has under a name, and the first time resolves it.
func (r *record) Choose(name string, resolve func() (config.ScriptModel, error)) (config.ScriptModel, error) {
	if model, ok := r.Manifest().Found.Models[name]; ok {
		return model, nil
	}
	model, err := resolve()
	if err == nil {
		r.amend(func(m *manifest.Manifest) { m.Found.Models, model = withFirst(m.Found.Models, name, model) })
	}
	return model, err
}

// withFirst adds a value to a copy of entries, unless the key is there already. It returns the map and the value
// that counts, so two calls that look one name up side by side get the same.
func withFirst[V any](entries map[string]V, key string, value V) (map[string]V, V) {
	if first, ok := entries[key]; ok {
		return entries, first
	}
	more := map[string]V{key: value}
	maps.Copy(more, entries)
	return more, value
}

// Want notes that a handed-off run needs a workflow which the laptop did not send. It reports false if the laptop
// has looked for that one already, so that pausing for it again would be of no use.
func (r *record) Want(name string) (news bool) {
	if slices.Contains(r.Manifest().Found.Answered, name) {
		return false
	}
	r.amend(func(m *manifest.Manifest) {
		if !slices.Contains(m.Found.Wanted, name) {
			m.Found.Wanted = append(slices.Clip(m.Found.Wanted), name)
		}
	})
	return true
}

// useTools notes tools of MCP servers that a job is about to get, which a later hand-off must know of.
func (r *record) useTools(tools []config.ServerTool) {
	trial := r.Manifest().Found // a copy, so the manifest is stored again only for a tool that is new
	if trial.AddTools(tools) {
		r.amend(func(m *manifest.Manifest) { m.Found.AddTools(tools) })
	}
}

// SetModel gives a run that had no model the one that was found.
func (r *record) SetModel(found config.Found) {
	r.amend(func(m *manifest.Manifest) { m.Model, m.ModelFrom = found.Choice, found.From })
}

// AmendTurn changes a conversation's last turn.
func (r *record) AmendTurn(edit func(*manifest.Turn)) {
	r.amend(func(m *manifest.Manifest) {
		m.Turns = slices.Clone(m.Turns)
		edit(&m.Turns[len(m.Turns)-1])
	})
}
