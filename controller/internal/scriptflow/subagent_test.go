package scriptflow

import (
	"errors"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// oneCall is a run that keeps the call that it is given, and starts nothing.
type oneCall struct {
	Run
	call activity.Call
}

func (*oneCall) Manifest() manifest.Manifest { return manifest.Manifest{Settings: config.Defaults("")} }

func (*oneCall) Stats([]store.Phase) store.Stats { return store.Stats{} }

func (r *oneCall) Start(call activity.Call) (activity.Pending, error) {
	r.call = call
	return nil, errors.ErrUnsupported
}

func TestASubagentReadsTheChangeThatItsJobStartedAt(t *testing.T) {
	run, start := &oneCall{}, &jobs.Start{Base: "base", Commit: "merged"}
	var request activity.ToolRequest
	request.Call.Arguments = `{"prompt": "Search."}`
	request.Task.Spec.Workspace = jobs.Workspace{Mode: jobs.ModeWorktree, Start: start}
	_, err := Subagent(t.Context(), run, request)
	if place := run.call.Spec.Workspace; place.Mode != jobs.ModeRead || place.Start != start {
		t.Errorf("it works in %+v: %v", place, err)
	}
}
