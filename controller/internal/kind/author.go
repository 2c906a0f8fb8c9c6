package kind

import (
	"context"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/authoring"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Authoring is the built-in that writes scripts. It has no file, so no lookup
// finds it. Its args are an authoring.Request.
var Authoring = spec.Source{Name: "create", Scope: spec.ScopeBuiltin, Kind: spec.KindScript}

// author is a run of Authoring.
type author struct {
	*Kinds
	noTools
}

func (author) Outline(context.Context, spec.Source, *config.Config) (Outline, error) {
	meta := spec.Meta{Name: Authoring.Name, Description: "Write a workflow script"}
	return Outline{Title: meta.Name, Description: meta.Description, Meta: &meta, WantsModel: true, NeedsModel: true, StaysHome: true}, nil
}

func (author) Start(m *manifest.Manifest, req api.Start) error {
	m.Args = req.Args
	return nil
}

func (author) Resume(m *manifest.Manifest, req api.Resume) error {
	if req.Args != nil || req.Script != "" || req.Name != "" {
		return jobs.Errorf(jobs.CodeInvalid, "run %s writes a script, and takes no other definition or args", m.Run)
	}
	return nil
}

func (a author) Engine(run Run) (activity.Engine, error) { return authoring.New(run, a.Runner), nil }
