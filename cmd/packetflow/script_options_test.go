package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestEachOptionOfAgentHasItsEffect(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Config: "[policy]\nskills = [\"tidy\"]\n", Script: func(r model.Request) model.Reply {
		if r.Prompt == "stubborn" {
			return callsTool("submit_result", map[string]string{"n": strings.Repeat("x", r.Turn)})
		}
		if r.Prompt == "silent" {
			return model.Reply{Text: "Hm", Stall: true}
		}
		if r.Prompt == "dawdling" { // each reply is within the limit, but not all together
			time.Sleep(100 * time.Millisecond)
			return callsTool("glob", map[string]string{"pattern": strconv.Itoa(r.Turn)})
		}
		return obedient(r)
	}})
	w.Write(w.Home+"/.claude/skills/tidy/SKILL.md", "---\nname: tidy\n---\nSort the imports.\n")
	run := runScript(w, "options", `const why = (e) => e.message;
const N = { type: "object", required: ["n"], properties: { n: { type: "integer" } } };
phase("First");
await agent("plain", { label: null, schema: undefined });
await agent("shaped", { label: "mine", phase: "Second", model: "scripted/other",
  tools: ["search"], skills: ["tidy"], instructions: "Be terse." });
await agent("toolless", { tools: [] });
return [
  await agent('call submit_result {"n": 3}', { schema: N }),
  /schema/.test(await agent("stubborn", { schema: N }).catch(why)),
  /limit of 1 turns/.test(await agent('call list_dir {"path": "."}', { maxTurns: 1 }).catch(why)),
  /time/.test(await sh("sleep 600", { timeoutMs: 50 }).catch(why)),
  /time limit of 200ms/.test(await agent("silent", { timeoutMs: 200 }).catch(why)),
  /time limit of 250ms/.test(await agent("dawdling", { timeoutMs: 250, maxTurns: 4 }).catch(why)),
  /--shared-worktree/.test(await agent('call write_file {"path": "no.txt", "content": "x"}')),
  !!(await agent('call write_file {"path": "new.txt", "content": "x"}', { isolation: "worktree" })),
]`)
	expectResult(t, run, `[{"n": 3}, true, true, true, true, true, true, true]`)

	first, second := run.Jobs[0], run.Jobs[1]
	if first.Label != "plain" || first.Phase != "First" || second.Label != "mine" || second.Phase != "Second" {
		t.Errorf("%+v\n%+v", first, second)
	}
	shaped := requestFor(t, w, "shaped")
	if shaped.Model != "other" || !slices.Equal(shaped.Tools, []string{"search"}) ||
		!strings.Contains(shaped.System, "Sort the imports.\n\nBe terse.") {
		t.Errorf("model %s, tools %v, system prompt %q", shaped.Model, shaped.Tools, shaped.System)
	}
	plain, bare := requestFor(t, w, "plain"), requestFor(t, w, "toolless")
	if plain.Model != "model" || len(plain.Tools) < 4 || len(bare.Tools) > 0 {
		t.Errorf("model %s, tools %v and %v", plain.Model, plain.Tools, bare.Tools)
	}
	if tries := run.Jobs[4].ModelRequests; tries != 5 {
		t.Errorf("the model had %d tries at the schema", tries)
	}
	expect(t, w.Run("workflows", "diff", run.ID), 0, "+++ b/new.txt")
	if _, err := os.Stat(filepath.Join(w.Repo, "new.txt")); err == nil {
		t.Error("the checkout was changed")
	}
}

func TestThePolicyListsBindUsersScripts(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient,
		Config: "[policy]\ntools = [\"Read\", \"search\"]\nmodels = [\"scripted/small\", \"shell/*\"]\n"})
	expectResult(t, runScript(w, "within", `await agent("all"); return await agent("small", { model: "small" })`), `"You said: small"`)
	if tools := requestFor(t, w, "all").Tools; !slices.Equal(tools, []string{"read_file", "search"}) {
		t.Errorf("an agent that named no tools got %v", tools)
	}
	expectPause(t, runScript(w, "beyond", `await agent("x", { tools: ["Bash"] })`), "policy", 2, "policy.tools")
	expectPause(t, runScript(w, "beyond", `await agent("true", { model: "shell/sh" })`), "policy", 2, "policy.tools")
	expectPause(t, runScript(w, "beyond", `await agent("x", { model: "large" })`), "policy", 2, "policy.models")

	// Neither a built-in's name nor meta makes a script trusted.
	w.Write(".zcode/workflows/review-changes.workflow.js",
		"export const meta = { name: 'review-changes', description: 'x', trusted: true }\nawait agent('x', { systemPrompt: 'y' })")
	expectPause(t, world.JSON[api.Run](w, "workflows", "run", "review-changes"), "policy", 2, "systemPrompt")
}

func TestReviewChangesVerifiesEachFinding(t *testing.T) {
	t.Parallel()
	type finding struct {
		File     string `json:"file"`
		Line     int    `json:"line"`
		Severity string `json:"severity"`
		Problem  string `json:"problem"`
	}
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		switch {
		case strings.HasPrefix(r.Prompt, "Review this for correctness"):
			return callsTool("submit_result", map[string][]finding{"findings": {{"a.go", 1, "low", "real slip"},
				{"b.go", 2, "high", "imagined"}, {"c.go", 3, "critical", "real loss"}}})
		case r.Turn == 0 && slices.Contains(r.Tools, "subagent") &&
			(strings.HasPrefix(r.Prompt, "Review this for security") || strings.HasPrefix(r.Prompt, "Search")):
			return callsTool("subagent", map[string]string{"prompt": "Search the parser"})
		case strings.HasPrefix(r.Prompt, "Search") && r.Turn == 0:
			return model.Reply{Text: "nothing there"}
		case strings.HasPrefix(r.Prompt, "Search"):
			return model.Reply{Text: r.Results[0].Text}
		case strings.HasPrefix(r.Prompt, "Review this for security") && r.Results[0].Text == "nothing there":
			return callsTool("submit_result", json.RawMessage(`{"reviewed": "git diff HEAD: parse.go", "findings": []}`))
		case strings.HasPrefix(r.Prompt, "Review this") || !strings.HasPrefix(r.System, "You check one claim"):
			return model.Reply{Status: 400, Text: "no"}
		case strings.Contains(r.Prompt, "imagined"):
			return callsTool("submit_result", map[string]string{"verdict": "refuted", "reason": "a guard prevents it"})
		}
		return callsTool("submit_result", map[string]string{"verdict": "confirmed", "reason": "traced", "fix": "mend it"})
	}})
	result := w.Run("workflows", "run", "review-changes", "target=the parser")
	expect(t, result, 0, "2 confirmed, 0 unconfirmed, 1 refuted", "reviewer failed: reliability", "1. **[critical] c.go:3** - real loss",
		"2. **[low] a.go:1**", "Fix: mend it")
	expect(t, result, 0, "Target: the parser", "security: git diff HEAD: parse.go", "correctness: (the reviewer did not say)")
	for _, r := range w.Model.Requests() {
		if !strings.Contains(r.Prompt, "the parser") {
			t.Errorf("the target is missing from %q", r.Prompt)
		}
	}
	subagents := world.JSON[[]api.Job](w, "jobs", "list", "--type", "subagent_child")
	slices.SortFunc(subagents, func(a, b api.Job) int { return a.Depth - b.Depth })
	if len(subagents) != 2 || subagents[1].Depth != 3 || subagents[1].Parent != subagents[0].ID || subagents[0].Phase != "Review" {
		t.Errorf("the subagents are %+v", subagents)
	}
	if strings.Contains(result.Stdout, "imagined") {
		t.Errorf("a refuted finding is in %s", result.Stdout)
	}
}
