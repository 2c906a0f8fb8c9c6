package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/authoring"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/rpc"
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
	if isAuthoring(source) {
		return authoringDefinition(), nil
	}
	meta, warnings, err := c.runner().Check(ctx, scriptflow.Script(source, nil))
	return definition{Source: source, title: meta.Name, description: meta.Description, warnings: warnings, meta: &meta}, invalid(err)
}

var sessionForm = regexp.MustCompile(`^[\w-]{1,64}$`)

func (c *controller) inlineDir() string { return filepath.Join(c.Home, "scripts") }

// storeInline saves a script that came as text in its session's folder, so that
// it can be edited.
func (c *controller) storeInline(peer *rpc.Peer, script string) (spec.Source, error) {
	if len(script) > spec.MaxScriptSize {
		return spec.Source{}, jobs.Errorf(jobs.CodeInvalid, "the script is over the limit of %d KiB", spec.MaxScriptSize>>10)
	}
	session := cmp.Or(peer.ID, "other")
	if !sessionForm.MatchString(session) {
		return spec.Source{}, jobs.Errorf(jobs.CodeInvalid, "%.80q cannot name a session", session)
	}
	name := activity.NewID(fmt.Sprintf("%.4x-", sha256.Sum256([]byte(script))), 4)
	path := filepath.Join(c.inlineDir(), session, name+".workflow.js")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return spec.Source{}, err
	}
	source := spec.Source{Name: name, Scope: spec.ScopeInline, Kind: spec.KindScript, Path: path, Data: []byte(script)}
	return source, os.WriteFile(path, source.Data, 0o600)
}

// resumeSource is the definition that a run goes on with: the one that the
// request brings, or else its own as that is now. It also takes up new args.
func (c *controller) resumeSource(ctx context.Context, peer *rpc.Peer, s *site, rec *store.Run, req api.Resume) (source spec.Source, found bool, err error) {
	stored := sourceOf(*rec)
	switch {
	case isAuthoring(stored) && (req.Args != nil || req.Script != "" || req.Name != ""):
		err = jobs.Errorf(jobs.CodeInvalid, "run %s writes a script, and takes no other definition or args", rec.ID)
	case req.Args != nil && stored.Kind == spec.KindTOML:
		rec.Inputs, err = scriptflow.Inputs(req.Args)
	case req.Args != nil:
		rec.Args = req.Args
	}
	switch {
	case err != nil:
	case req.Script != "":
		source, err = c.storeInline(peer, req.Script)
	case req.Name != "" && req.Name != stored.Path:
		source, err = s.find(ctx, peer, req.Name)
	default:
		return s.reread(ctx, stored)
	}
	if err == nil && source.Kind != stored.Kind {
		err = jobs.Errorf(jobs.CodeInvalid, "run %s is of the kind %s, and cannot go on as %s: start a new run", rec.ID, stored.Kind, source.Kind)
	}
	return source, true, err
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
	calls := def.meta != nil && strings.Contains(text, "agent(")
	required = isAuthoring(def.Source) || def.Kind == kindConversation || (calls && !strings.Contains(text, "model"))
	return required, required || (calls && !strings.Contains(text, "shell/"))
}

func (c *controller) scriptEngine(run *liveRun) activity.Engine {
	rec := run.Record()
	if isAuthoring(sourceOf(rec)) {
		return authoring.New(run.Run, c.runner())
	}
	project := rec.Project
	if rec.RemoteSession {
		project = ""
	}
	return scriptflow.New(run.Run, scriptflow.Options{
		Runner: c.runner(), Project: project,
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
	if !isWorkflow(run.Record().RunSummary) {
		return c.callWorkflowTool(ctx, run, request)
	}
	return scriptflow.Subagent(ctx, run, request)
}
