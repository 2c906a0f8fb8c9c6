package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/controller/internal/scriptflow"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// RunScript is the child process that evaluates one script. The process must
// exit when it returns.
func RunScript(stdin io.Reader, stdout io.Writer) error { return runner.Main(stdin, stdout) }

func (c *controller) runner() runner.Runner { return runner.Runner{Command: c.ScriptRunner} }

func (c *controller) parseScript(ctx context.Context, source spec.Source) (definition, error) {
	meta, warnings, err := c.runner().Check(ctx, scriptflow.Script(source, nil))
	return definition{Source: source, title: meta.Name, description: meta.Description, warnings: warnings, meta: &meta}, invalid(err)
}

// storeInline saves a script that came as text, so that it can be edited.
func (c *controller) storeInline(script string) (spec.Source, error) {
	if len(script) > spec.MaxScriptSize {
		return spec.Source{}, jobs.Errorf(jobs.CodeInvalid, "the script is over the limit of %d KiB", spec.MaxScriptSize>>10)
	}
	name := activity.NewID(fmt.Sprintf("%.4x-", sha256.Sum256([]byte(script))), 4)
	path := filepath.Join(c.Home, "scripts", name+".workflow.js")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return spec.Source{}, err
	}
	source := spec.Source{Name: name, Scope: spec.ScopeInline, Kind: spec.KindScript, Path: path, Data: []byte(script)}
	return source, os.WriteFile(path, source.Data, 0o600)
}

// scriptOptions sets what only a script's run has.
func scriptOptions(rec *store.Run, def definition, req api.Start) (err error) {
	if !slices.Contains([]string{"", "throw", "null"}, req.OnAgentError) {
		return jobs.Errorf(jobs.CodeInvalid, "--on-agent-error is throw or null, not %q", req.OnAgentError)
	}
	rec.NullOnError = req.OnAgentError == "null" || (req.OnAgentError == "" && def.ClaudeCompatible())
	rec.SharedByDefault = req.SharedWorktree == nil && def.ClaudeCompatible()
	if len(req.Inputs) == 0 {
		return nil
	}
	if len(req.Args) > 0 {
		return jobs.Errorf(jobs.CodeInvalid, "give a script either key=value pairs or --args, not both")
	}
	rec.Args, err = json.Marshal(req.Inputs)
	rec.Inputs = nil
	return err
}

// scriptModelNeed says whether a script is sure to use the run's model, and
// whether it may. Only running it can tell for certain.
func scriptModelNeed(def definition) (required, wanted bool) {
	text := string(def.Data)
	required = def.meta != nil && strings.Contains(text, "agent(") && !strings.Contains(text, "model")
	return required, required
}

func (c *controller) scriptEngine(run *liveRun) activity.Engine {
	return scriptflow.New(run.Run, scriptflow.Options{
		Runner: c.runner(),
		Layers: func(ctx context.Context) []spec.Layer {
			s := run.site()
			layers := s.above()
			if s.hasRemoteProject() {
				layers = append(layers, spec.Layer{Scope: spec.ScopeRemoteProject, FS: s.link.Files(ctx, s.root), Dir: s.root})
			}
			return append(layers, s.below()...)
		},
		Model: func(ctx context.Context) (config.Choice, error) {
			if rec := run.Record(); rec.Model != "" {
				return rec.Choice, nil
			}
			found, err := run.site().defaultModel(ctx, true)
			if err != nil {
				return config.Choice{}, err
			}
			if found.From == "" {
				return config.Choice{}, run.Config.ErrNoModel()
			}
			return found.Choice, run.Amend(func(rec *store.Run) { rec.SetModel(found.Choice, found.From) })
		},
	})
}

// runTool runs a job's call of a tool that the controller provides.
func (c *controller) runTool(ctx context.Context, run *activity.Run, request activity.ToolRequest) (string, error) {
	return scriptflow.Subagent(ctx, run, request)
}
