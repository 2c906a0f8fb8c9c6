// Package scriptflow runs a workflow script on the activity core. It is the
// runner's Host: it checks each call against the policy, turns it into an
// activity, and bounds a script that runs away.
package scriptflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Run is what a script needs of its run, beyond what a TOML workflow does.
type Run interface {
	tomlflow.Run
	// Recall gives the file that the run has under a name, and the first time reads it.
	Recall(ctx context.Context, name string, read func() ([]byte, error)) ([]byte, error)
	// Want notes that a handed-off run lacks a workflow, and reports whether that is news.
	Want(name string) bool
	Spent() int64
	Stats([]store.Phase) store.Stats
	AddPhase(title string)
	CountNullBranch()
	// HeldUp reports whether the run waits for something other than its own work.
	HeldUp() bool
	Halt(*activity.Pause)
	StopJobs()
}

// Options is what a script needs beyond its run.
type Options struct {
	Runner runner.Runner
	// Layers are the run's scopes, by precedence. They hold the workflows,
	// agent types and skills that a script may name.
	Layers func(context.Context) []spec.Layer
	// Model returns the run's model, and finds one if it has none yet.
	Model func(context.Context) (config.Choice, error)
}

// flow is what a script shares with the workflows nested in it.
type flow struct {
	Options
	run      Run
	settings *config.Config
	// nesting holds a token for each nested script's process.
	nesting chan struct{}

	mu      sync.Mutex
	calls   int
	noticed map[string]bool
	// nulled holds the branches in which a failed agent() has become null.
	nulled map[string]bool
	// handles and baselines are those that scripts have been given so far, by their ids.
	handles   map[string]handleJob
	baselines map[string]verdict
	delivered deliveries
}

// script is the runner's Host for one script.
type script struct {
	*flow
	source spec.Source
	// outer is the workflow() call that runs a nested script.
	outer *runner.Call
	// definitions holds the agent types and skills read so far, by their files.
	definitions map[string]*definition
	// failures are the reasons given to markFailed().
	failures []string
}

// New returns the engine for the script in the run's manifest.
func New(run Run, options Options) activity.Engine {
	m := run.Manifest()
	f := &flow{
		Options:   options,
		run:       run,
		settings:  m.Settings,
		nesting:   make(chan struct{}, maxNested),
		noticed:   map[string]bool{},
		nulled:    map[string]bool{},
		handles:   map[string]handleJob{},
		baselines: map[string]verdict{},
		delivered: deliveries{nested: map[string][]activity.Outcome{}},
	}
	if m.Definition.Meta != nil {
		for _, phase := range m.Definition.Meta.Phases {
			run.AddPhase(phase.Title)
		}
	}
	return func(ctx context.Context) (json.RawMessage, error) {
		ctx, stop := f.keepTime(ctx)
		defer stop()
		result, err := f.evaluate(ctx, m.Source(), m.Args, nil)
		undelivered := f.settleDelivery(ctx, err == nil)
		return result, cmp.Or(pauseOn(err), undelivered)
	}
}

// evaluate runs one script to its end. outer is the workflow() call of a nested one, and nil for the run's own.
func (f *flow) evaluate(ctx context.Context, source spec.Source, args json.RawMessage, outer *runner.Call) (json.RawMessage, error) {
	s := &script{flow: f, source: source, outer: outer, definitions: map[string]*definition{}}
	result, err := f.Runner.Run(ctx, Script(source, args), s)
	if failure, ok := errors.AsType[*api.Failure](err); ok {
		return nil, failure // it has ended this script, but a script that called this one may catch it
	}
	if err != nil || s.failures == nil {
		return result, err
	}
	if string(result) == "null" {
		result = nil
	}
	return result, &api.Failure{Kind: kindMarked, Message: jobs.Clip(strings.Join(s.failures, "\n"), maxFailures)}
}

// Script is a source as the runner takes it.
func Script(source spec.Source, args json.RawMessage) runner.Script {
	return runner.Script{Path: cmp.Or(source.Path, string(source.Scope)+":"+source.Name), Text: string(source.Data), Args: args}
}

// trusted reports whether the script is exempt from the policy for users' scripts.
func (s *script) trusted() bool { return s.source.Scope == spec.ScopeBuiltin }

// path places one of the script's own paths in the whole run.
func (s *script) path(own string) string {
	if s.outer == nil {
		return own
	}
	return s.outer.Path + "/" + own
}

// title is one of the script's phases as the run lists it.
func (s *script) title(phase string) string {
	switch {
	case s.outer == nil:
		return phase
	case phase == "":
		return cmp.Or(s.outer.Phase, s.source.Name)
	}
	return s.source.Name + ": " + phase
}

// Phase implements runner.Host.
func (s *script) Phase(title string) { s.run.AddPhase(s.title(title)) }

// Log implements runner.Host.
func (s *script) Log(message string) { s.run.Log(message) }

// Budget implements runner.Host.
func (s *script) Budget() (total *int64, spent int64) {
	if limit := s.run.Manifest().TokenBudget; limit > 0 {
		total = &limit
	}
	return total, s.run.Spent()
}

// noteObstacle tells the user what was in a command's way. The script is not told, since it may put its errors in prompts.
func (f *flow) noteObstacle(job activity.Outcome) {
	if job.Obstacle == (jobs.Obstacle{}) {
		return
	}
	m := f.run.Manifest()
	if note := m.Explain(job.Obstacle); note != "" {
		f.notice("%s", note)
	}
}

// notice logs a line once in a run.
func (f *flow) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	f.mu.Lock()
	seen := f.noticed[text]
	f.noticed[text] = true
	f.mu.Unlock()
	if !seen {
		f.run.Log(text)
	}
}
