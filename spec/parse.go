package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const schemaVersion = 1

// Parse reads and validates a TOML workflow. The path names it in errors and
// gives its default name. Every error is an *Error.
func Parse(path string, data []byte) (*Workflow, error) {
	if len(data) > MaxFileSize {
		return nil, &Error{Path: path, Err: tooLarge("the file", MaxFileSize)}
	}
	root, err := openDocument(data)
	if err == nil {
		p := parser{workflow: &Workflow{path: path}}
		p.root(root)
		if root.doc.err == nil {
			return p.workflow, nil
		}
		err = root.doc.err
	}
	var fault *Error
	if !errors.As(err, &fault) {
		fault = &Error{Err: err}
	}
	fault.Path = path
	return nil, fault
}

// parser holds what the steps read so far mean for the next.
type parser struct {
	workflow *Workflow
	binds    []string
	// steps are those of all phases, and tables where each was read.
	steps  []Step
	tables []table
}

func (p *parser) root(t table) {
	// The version comes first: a newer file's keys are not mistakes.
	if version := t.number("schema_version"); t.has("schema_version") && version != schemaVersion {
		t.fail("schema_version", "schema_version is %d, and this packetflow reads only version %d; correct it or upgrade packetflow",
			version, schemaVersion)
	}
	t.only("schema_version", "name", "description", "inputs", "phases")
	if !t.has("schema_version") {
		t.fail("", "schema_version is missing; begin the file with schema_version = %d", schemaVersion)
	}
	w := p.workflow
	w.Name = cmp.Or(t.name("name"), strings.TrimSuffix(filepath.Base(w.path), filepath.Ext(w.path)))
	w.Description = t.text("description")
	w.Inputs = map[string]string{}
	inputs := t.table("inputs")
	for _, name := range slices.Sorted(maps.Keys(inputs.values)) {
		w.Inputs[name] = inputs.text(name)
	}
	for _, phase := range t.tables("phases", "[[phases]]") {
		w.Phases = append(w.Phases, p.phase(phase))
	}
	for i, step := range p.tables {
		checkFrom(step, p.steps, i)
	}
}

func (p *parser) phase(t table) Phase {
	t.label("phase")
	t.only("name", "continue_on_error", "steps")
	t.require("name")
	phase := Phase{Name: t.name("name"), ContinueOnError: t.flag("continue_on_error")}
	for _, step := range t.tables("steps", "[[phases.steps]]") {
		phase.Steps = append(phase.Steps, p.step(step))
	}
	return phase
}

func (p *parser) step(t table) Step {
	t.label("step")
	t.only("name", "mode", "bind", "fan_out", "prompt", "provider", "model", "system_prompt", "allow_write", "require_change",
		"independent", "min_passed", "max_parallel", "from", "outputs", "timeout", "max_turns", "gpus", "env", "tools", "verify", "retry")
	t.require("name", "prompt")
	step := Step{
		Name:         t.name("name"),
		Bind:         cmp.Or(t.name("bind"), t.name("name")),
		Provider:     t.name("provider"),
		Model:        t.name("model"),
		SystemPrompt: t.text("system_prompt"),
		AllowWrite:   t.flag("allow_write"),
		From:         t.name("from"),
		Timeout:      t.duration("timeout"),
		GPUs:         gpus(t),
	}
	step.RequireChange = t.flag("require_change")
	if step.RequireChange && !step.AllowWrite {
		t.fail("require_change", "a read-only step can change nothing; add allow_write = true or remove require_change")
	}
	if slices.ContainsFunc(p.steps, func(earlier Step) bool { return earlier.Name == step.Name }) {
		t.fail("name", "an earlier step has the same name; rename one")
	}
	if slices.Contains(p.binds, step.Bind) {
		t.fail("bind", "an earlier step already binds %q; give one of them another bind", step.Bind)
	}
	// model = "shell/NAME" makes a shell step too. Provider must say so, since that decides whether values are quoted.
	provider, shell, _ := strings.Cut(step.Model, "/")
	if step.Provider == "" && provider == shellProvider {
		step.Provider, step.Model = provider, shell
	}
	if step.Provider == shellProvider {
		step.Model = cmp.Or(step.Model, "sh")
		if t.has("system_prompt") {
			t.fail("system_prompt", "a shell step runs no model, so it takes no system_prompt; remove it")
		}
	}
	step.Outputs = outputs(t, step.AllowWrite)
	step.MaxTurns = maxTurns(t, step.Provider)
	step.Tools = tools(t, step.Provider)
	fanOut(t, &step)
	step.Prompt = p.prompt(t, step.Provider, step.Model, place{hasItem: step.Parallel})
	step.Env = p.env(t, place{hasItem: step.Parallel})
	if t.has("verify") {
		step.Verify = p.verifier(t.table("verify"), step.Independent)
	}
	step.MaxRetries, step.Keep = retries(t.table("retry"), step.Verify != nil || step.RequireChange)
	p.binds = append(p.binds, step.Bind)
	p.steps = append(p.steps, step)
	p.tables = append(p.tables, t)
	return step
}

func maxTurns(t table, provider string) int {
	turns := t.number("max_turns")
	switch {
	case !t.has("max_turns"):
	case provider == shellProvider:
		t.fail("max_turns", "a shell step runs no model, so it takes no max_turns; remove it")
	case turns < 1:
		t.fail("max_turns", "max_turns must be at least 1")
	}
	return turns
}

func tools(t table, provider string) []string {
	if !t.has("tools") {
		return nil
	}
	if provider == shellProvider {
		t.fail("tools", "a shell step runs no model, so it takes no tools; remove it")
	}
	return append([]string{}, t.texts("tools")...)
}

func (p *parser) verifier(t table, independent bool) *Verifier {
	t.only("prompt", "provider", "model", "pass_contract", "timeout", "gpus", "env", "baseline")
	t.require("prompt", "provider", "model")
	if !t.has("pass_contract") {
		t.fail("", "pass_contract is missing; add pass_contract = %q", verdictContract)
	} else if contract := t.text("pass_contract"); contract != verdictContract {
		t.fail("pass_contract", "unsupported pass_contract %q; the only one is %q", contract, verdictContract)
	}
	v := &Verifier{Provider: t.name("provider"), Model: t.name("model"), Timeout: t.duration("timeout"), GPUs: gpus(t)}
	v.Baseline = t.flag("baseline")
	if v.Baseline && v.Provider != shellProvider {
		t.fail("baseline", `only a command can run before there is any work; set provider = "shell" or remove baseline`)
	}
	earlier := len(p.workflow.used)
	v.Prompt = p.prompt(t, v.Provider, v.Model, place{verifier: true, hasItem: independent})
	if inputs := slices.Compact(slices.Clone(p.workflow.used[earlier:])); len(inputs) == 1 {
		v.Input = inputs[0]
	}
	v.Env = p.env(t, place{verifier: true, hasItem: independent})
	v.UsesItem = v.Prompt.usesItem || v.Env.usesItem()
	return v
}

// retries reads a retry table. judged says that something can fail an attempt.
func retries(t table, judged bool) (limit int, keep bool) {
	const unjudged = "only a verifier's verdict or require_change starts a retry; add [phases.steps.verify] or remove the retry"
	t.only("max", "keep")
	limit, keep = t.number("max"), t.flag("keep")
	switch {
	case limit < 0:
		t.fail("max", "max cannot be negative; 0 means no retries")
	case limit > maxRetries:
		t.fail("max", "max is %d, over the limit of %d", limit, maxRetries)
	case limit > 0 && !judged:
		t.fail("max", unjudged)
	case keep && !judged:
		t.fail("keep", unjudged)
	}
	return limit, keep
}

func (p *parser) prompt(t table, provider, model string, at place) Template {
	if t.doc.err != nil {
		return Template{}
	}
	at.binds = p.binds
	if provider == shellProvider {
		at.shell = model
	}
	template, inputs, fault := compile(t.text("prompt"), at)
	if fault != nil {
		// Escapes make a string's lines differ from the file's, but both
		// have the same actions in the same order.
		line := t.locate("prompt").LineOf("{{", fault.action)
		t.doc.err = &Error{Line: line, Err: fmt.Errorf("%sprompt: %w", t.where, fault.err)}
	}
	p.workflow.used = append(p.workflow.used, inputs...)
	return template
}

// gpus reads how many devices each job of a step or verifier needs.
func gpus(t table) int {
	count := t.number("gpus")
	if count < 0 || count > maxGPUs {
		t.fail("gpus", "gpus must be from 0 to %d, and is %d", maxGPUs, count)
	}
	return count
}
