package scriptflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// maxNested is how many nested workflows run at once, since a script is a process.
const maxNested = 16

// Workflow implements runner.Host. A workflow that is missing, invalid or
// fails is thrown into the script.
func (s *script) Workflow(ctx context.Context, call runner.Call) (runner.Wait, error) {
	if err := s.admit(1); err != nil {
		return nil, s.fatal("workflow", call, err)
	}
	if s.outer != nil {
		return nil, errors.New("workflow() nests only one level, and this script was itself called by one")
	}
	return func() (json.RawMessage, error) {
		select {
		case s.nesting <- struct{}{}:
			defer func() { <-s.nesting }()
		case <-ctx.Done():
			return nil, runner.Fatal(context.Cause(ctx))
		}
		result, err := s.nest(ctx, call)
		if ctx.Err() != nil {
			return nil, runner.Fatal(context.Cause(ctx))
		}
		if endsRun(err) {
			return nil, s.fatal("workflow", call, err)
		}
		if isMarked(err) {
			err = withReport(err, result)
		}
		if err != nil {
			return nil, fmt.Errorf("workflow(%s): %w", shown(call.Subject), err)
		}
		return result, nil
	}, nil
}

// withReport adds to a script's failure its result, if that is text.
func withReport(err error, result json.RawMessage) error {
	var report string
	if json.Unmarshal(result, &report) != nil || report == "" {
		return err
	}
	return fmt.Errorf("%w\n\n%s", err, report)
}

// nest runs the script or TOML workflow that a workflow() call names.
func (s *script) nest(ctx context.Context, call runner.Call) (_ json.RawMessage, err error) {
	defer activity.Contain(&err)
	source, err := s.find(ctx, call.Subject)
	if jobs.CodeOf(err) == jobs.CodeUnreachable {
		return nil, refusal{string(jobs.CodeUnreachable), err}
	}
	if err != nil {
		return nil, err
	}
	if source.Kind == spec.KindScript {
		return s.evaluate(ctx, source, call.Options, &call)
	}
	engine, err := s.prepareTOML(ctx, source, call)
	if err != nil {
		return nil, err
	}
	return engine(ctx)
}

// find looks up the first argument of workflow().
func (s *script) find(ctx context.Context, subject json.RawMessage) (spec.Source, error) {
	var ref struct{ Name, ScriptPath string }
	if json.Unmarshal(subject, &ref.Name) != nil {
		_ = json.Unmarshal(subject, &ref) // any other form leaves it empty
	}
	switch {
	case ref.ScriptPath != "":
		return s.readPath(ctx, ref.ScriptPath)
	case ref.Name == "":
		return spec.Source{}, errors.New("give a workflow's name, or {scriptPath}")
	case spec.IsPath(ref.Name):
		return spec.Source{}, errors.New("give a path as {scriptPath}")
	}
	source, err := spec.Find(ref.Name, s.layers(ctx)...)
	if !errors.As(err, new(*spec.NotFoundError)) || s.trusted() || !s.run.Manifest().Handed {
		return source, err
	}
	// The laptop may have it, so the run pauses once for a resume to send it. If it is still missing then, the script is told.
	if isNews := s.run.Want(ref.Name); isNews {
		return source, s.notSent(ref.Name)
	}
	return source, err
}

func (s *script) prepareTOML(ctx context.Context, source spec.Source, call runner.Call) (activity.Engine, error) {
	workflow, err := spec.Parse(source.Path, source.Data)
	if err != nil {
		return nil, err
	}
	inputs, err := Inputs(call.Options)
	if err != nil {
		return nil, err
	}
	inputs, err = workflow.Resolve(inputs)
	if err != nil {
		return nil, err
	}
	if err := tomlflow.CheckNested(workflow, s.settings); err != nil {
		return nil, err
	}
	if _, _, err := tomlflow.CheckTools(workflow, s.settings); err != nil {
		return nil, refusal{kindPolicy, err}
	}
	if err := s.admit(workflow.WorstCase() - 1); err != nil {
		return nil, err
	}
	if tomlflow.NeedsDefault(workflow, s.settings) {
		if _, err := s.Model(ctx); err != nil {
			return nil, refusal{kindConfig, err}
		}
	}
	options := tomlflow.Options{Inputs: inputs, Builtin: source.Scope == spec.ScopeBuiltin, Nested: call.Path}
	options.Deliver = func(work []activity.Outcome) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.delivered.nested[call.Path] = work
	}
	return tomlflow.New(s.run, workflow, options), nil
}

// Inputs reads args as a TOML workflow's inputs. A value that is not a string
// is passed as its JSON, and a null one is left out.
func Inputs(args json.RawMessage) (map[string]string, error) {
	var values map[string]json.RawMessage
	if len(args) > 0 && json.Unmarshal(args, &values) != nil {
		return nil, jobs.Errorf(jobs.CodeInvalid, "a TOML workflow takes its inputs as an object, and args is %s", shown(args))
	}
	inputs := map[string]string{}
	for name, value := range values {
		if text := string(value); text != "null" {
			_ = json.Unmarshal(value, &text) // only a string replaces it
			inputs[name] = text
		}
	}
	return inputs, nil
}
