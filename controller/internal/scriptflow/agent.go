package scriptflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/jobs"
)

// maxLastWords bounds what an error quotes of a failed agent, such as its closing report.
const maxLastWords = 3 << 10

// Agent implements runner.Host. A call that is invalid or forbidden pauses the
// run, so that it never passes for a job that failed.
func (s *script) Agent(ctx context.Context, call runner.Call) (runner.Wait, error) {
	refuse := func(err error) error { return s.fatal("agent", call, cmp.Or(context.Cause(ctx), err)) }
	r, err := s.parse(call)
	if err != nil {
		return nil, refuse(err)
	}
	from, err := s.startsAt(r)
	if err != nil {
		return nil, refuse(err)
	}
	if withChanges(from) == nil {
		r.from = nil // it works where any other call does
	}
	planned, err := s.plan(ctx, call, r)
	if err == nil {
		err = s.nameOutputs(&planned, r.outputs)
	}
	if err != nil {
		return nil, refuse(err)
	}
	wait, err := s.start(ctx, &planned, from)
	if err != nil {
		return nil, err
	}
	return func() (json.RawMessage, error) {
		outcome, err := wait()
		if err != nil {
			return nil, err
		}
		s.noteBuiltOn(call, withChanges(from), outcome)
		s.noteObstacle(outcome)
		switch {
		case outcome.Status == jobs.Completed && r.detail:
			return s.handOut(outcome, planned.Spec.Workspace.Mode)
		case outcome.Status == jobs.Completed && planned.Spec.Schema != nil:
			return outcome.Value, nil
		case outcome.Status == jobs.Completed:
			return json.Marshal(outcome.Summary)
		}
		err = fmt.Errorf("agent %q (%s) failed: %w", outcome.Label, outcome.Job, outcome.Error)
		if words := strings.TrimSpace(outcome.Summary); words != "" && planned.Choice.Driver != jobs.DriverShell {
			err = fmt.Errorf("%w\n\nIts last words: %s", err, jobs.Clip(words, maxLastWords))
		}
		if s.nullOnError() {
			s.becameNull(planned.Path, err)
			return nil, nil
		}
		return nil, err
	}, nil
}

// plan turns a call into the activity that it asks for.
func (s *script) plan(ctx context.Context, call runner.Call, r request) (planned activity.Call, err error) {
	if err := s.admit(1); err != nil {
		return planned, err
	}
	if err := cmp.Or(s.allow(r), s.allowEnv(r)); err != nil {
		return planned, err
	}
	kind, err := s.agentType(ctx, r.agentType)
	if err != nil {
		return planned, err
	}

	planned = s.newCall(call, r)
	planned.Spec.Prompt, planned.Spec.Schema = r.prompt, r.schema
	planned.Asked = r.asked(kind)
	s.place(&planned, r, kind.readOnly)
	planned.Choice, err = s.model(ctx, cmp.Or(r.model, kind.Model))
	if err != nil {
		return planned, err
	}
	if planned.Choice.Driver != jobs.DriverShell {
		if planned.Choice.Driver == jobs.DriverACP {
			// ACP has no system prompt and lends no tools, yet a built-in that asks for them must run on any model.
			r.instructions = strings.TrimSpace(r.systemPrompt + "\n\n" + r.instructions)
			r.systemPrompt, r.subagents = "", false
		}
		return planned, s.brief(ctx, &planned, r, kind)
	}
	if r.model == "" {
		return planned, refusef(kindPolicy,
			"the agent type %q names the shell as its model, which would run the prompt as a command", r.agentType)
	}
	if option := r.shapesModel(); option != "" {
		return planned, refusef(kindInvalid, "%s is for a model, and %q runs a command", option, r.model)
	}
	if r.from != nil && r.isolation == "" {
		planned.Spec.Workspace.Mode = jobs.ModeCopy // tests write files
	}
	planned.Trusted = s.trusted() && !planned.Spec.Workspace.Mode.Writes()
	return planned, s.allowTool(jobs.ToolShell)
}

// asked is what the user wrote for a call, which its hash covers. brief adds the skills, the effort and the turns.
func (r *request) asked(kind *definition) activity.Asked {
	asked := activity.Asked{
		Prompt: r.prompt, System: r.systemPrompt, Schema: r.schema, Subagents: r.subagents, Timeout: r.timeout(),
		Instructions: []string{r.instructions, kind.body}, Tools: r.tools, Denied: kind.DisallowedTools, GPUs: r.gpus,
	}
	if kind.file == "" {
		asked.Instructions[1] = r.agentType // the text of a built-in type is packetflow's own
	}
	if asked.Tools == nil {
		asked.Tools = kind.Tools
	}
	return asked
}

// place decides where a call works.
func (s *script) place(call *activity.Call, r request, readOnly bool) {
	m := s.run.Manifest()
	place := &call.Spec.Workspace
	switch {
	case r.isolation != "" && !readOnly:
		place.Mode = jobs.ModeWorktree
	case !m.Place.SharedWorktree || r.from != nil:
		place.Mode = jobs.ModeRead
	case readOnly:
		place.Mode = jobs.ModeSharedRead
		call.Salt = m.Run // it reads this run's own worktree, so no other run may reuse the result
	default:
		place.Mode = jobs.ModeSharedWrite
		call.Salt = m.Run // likewise, since its edits stay there
		s.mu.Lock()
		s.delivered.wroteShared = true
		s.mu.Unlock()
	}
}

// brief fills in what a model is told, and what it may use.
func (s *script) brief(ctx context.Context, call *activity.Call, r request, kind *definition) (err error) {
	job := &call.Spec
	instructions := []string{kind.body}
	for _, name := range r.skills {
		skill, err := s.skill(ctx, name)
		if err != nil {
			return err
		}
		instructions = append(instructions, skill.asInstructions(name))
		call.Asked.Instructions = append(call.Asked.Instructions, skill.body)
	}
	instructions = slices.DeleteFunc(append(instructions, r.instructions), func(text string) bool { return text == "" })
	job.System = r.systemPrompt
	job.Instructions = strings.Join(instructions, "\n\n")
	job.Model.Effort = r.effort
	if job.Model.Effort == "" && slices.Contains(efforts, kind.Effort) {
		job.Model.Effort = kind.Effort
	}
	job.MaxTurns = min(max(kind.MaxTurns, 0), mostTurns)
	if r.maxTurns != nil {
		job.MaxTurns = *r.maxTurns
	}
	if job.MaxTurns > 0 {
		job.TurnsSetting = "maxTurns in the script's agent() call"
	}
	call.Asked.Effort, call.Asked.MaxTurns = job.Model.Effort, job.MaxTurns
	if r.subagents {
		job.AskedTools = []jobs.Tool{subagentTool}
	}
	if r.baseline != nil {
		if err := s.tellCheck(call, r.baseline); err != nil {
			return err
		}
	}
	job.Tools, err = s.tools(r, kind)
	if err == nil {
		call.ServerTools = s.serverTools(r, kind)
	}
	return err
}

// model resolves a name for a model, and checks it against the policy.
func (s *script) model(ctx context.Context, name string) (config.Choice, error) {
	var missing error
	model, err := s.run.Choose("script "+name, func() (config.ScriptModel, error) {
		return s.settings.Script(name, s.run.Manifest().Model, func() (choice config.Choice, _ error) {
			choice, missing = s.Model(ctx)
			return choice, missing
		})
	})
	switch {
	case missing != nil:
		return config.Choice{}, refusal{kindConfig, missing}
	case err != nil:
		return config.Choice{}, refusef(kindPolicy, "the model %.80q is not allowed: %w", name, err)
	case model.Unmapped:
		s.notice("the model %q is not in [models] of %s, so its calls use %s", name, s.settings.Path, model.Choice)
	case !s.trusted():
		if err := s.settings.AllowModel(name, model.Choice, s.run.Manifest().Model); err != nil {
			return config.Choice{}, refusal{kindPolicy, err}
		}
	}
	return model.Choice, nil
}
