package scriptflow

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Rehearse runs a built-in script that declares its inputs, with no job: every
// check passes, and every agent fails. So what the script would refuse before
// its first call is refused before there is a run. It returns the names of the
// models that the script asked for.
// Any other script is left alone, since it may count on an agent's success.
func Rehearse(ctx context.Context, scripts runner.Runner, m *manifest.Manifest) (models []string, _ error) {
	if !Rehearses(m.Definition.Scope, m.Definition.Meta) {
		return nil, nil
	}
	host := &rehearsal{limit: m.Settings.Limits.ScriptAgents}
	_, err := scripts.Run(ctx, Script(m.Source(), m.Args), host)
	failed, inScript := errors.AsType[*runner.Error](err)
	switch {
	case !inScript:
		return host.models, err
	case host.calls > 0:
		return host.models, nil
	}
	return nil, jobs.Errorf(jobs.CodeInvalid, "%s: %s", m.Title, failed.Message)
}

// Rehearses reports whether Rehearse would run a script. Such a script needs the run's model.
func Rehearses(scope spec.Scope, meta *spec.Meta) bool {
	return scope == spec.ScopeBuiltin && meta != nil && meta.Inputs != nil
}

// rehearsal is the runner's Host for Rehearse.
type rehearsal struct {
	limit, calls int
	models       []string
}

var errRehearsed = errors.New("no job runs in a rehearsal")

func (r *rehearsal) Agent(_ context.Context, call runner.Call) (runner.Wait, error) {
	r.calls++
	var options struct{ Model string }
	_ = json.Unmarshal(call.Options, &options) // the run itself checks the call
	if options.Model != "" && options.Model != shellModel && !slices.Contains(r.models, options.Model) {
		r.models = append(r.models, options.Model)
	}
	return nil, errRehearsed
}

func (r *rehearsal) Verify(context.Context, runner.Call) (runner.Wait, error) {
	r.calls++
	return func() (json.RawMessage, error) { return json.Marshal(verdict{Passed: true, Failed: []string{}}) }, nil
}

func (r *rehearsal) ExpectCalls(count, _ int) error {
	if need := r.calls + count; need > r.limit {
		return jobs.Errorf(jobs.CodeInvalid, "the run may need %d jobs, and its limit is %d: add --max-agents %[1]d", need, r.limit)
	}
	return nil
}

func (*rehearsal) Workflow(context.Context, runner.Call) (runner.Wait, error) {
	return nil, errRehearsed
}
func (*rehearsal) Deliver(context.Context, runner.Call) (runner.Wait, error) {
	return nil, errRehearsed
}
func (*rehearsal) Budget() (total *int64, spent int64) { return nil, 0 }
func (*rehearsal) MarkFailed(string)                   {}
func (*rehearsal) Phase(string)                        {}
func (*rehearsal) Log(string)                          {}
func (*rehearsal) Dropped(string, error)               {}
