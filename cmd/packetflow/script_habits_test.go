package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// Each case is a habit of scripts that were written for Claude Code.
func TestWhatRealScriptsDo(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient, Config: "[models]\nopus = \"scripted/large\"\n"})
	run := func(body string, flags ...string) api.Run {
		w.Write(".claude/workflows/habit.js", scriptText("habit", body))
		return world.JSON[api.Run](w, append([]string{"workflows", "run", "habit"}, flags...)...)
	}

	t.Run("effort", func(t *testing.T) {
		expectResult(t, run(`for (const effort of ["low", "medium", "high", "xhigh"]) await agent(effort, { effort })`), `null`)
		for _, effort := range []string{"low", "medium", "high", "xhigh"} {
			if got := requestFor(t, w, effort).Effort; got != effort {
				t.Errorf("effort %s arrived as %q", effort, got)
			}
		}
	})
	t.Run("Claude's model names", func(t *testing.T) {
		ended := run(`for (const model of ["opus", "haiku", "haiku", "sonnet", "fable"]) await agent(model, { model })`)
		expectResult(t, ended, `null`)
		if mapped, other := requestFor(t, w, "opus").Model, requestFor(t, w, "haiku").Model; mapped != "large" || other != "model" ||
			logged(ended, `"haiku"`) != 1 || logged(ended, `"opus"`) != 0 {
			t.Errorf("opus is %s, haiku is %s, and the log is %v", mapped, other, ended.Log)
		}
	})
	t.Run("agent types", func(t *testing.T) {
		w.Write(".claude/agents/critic.md",
			"---\r\nname: critic\r\ndescription: Use when: asked. Example: \"this\"\r\n"+
				"tools: Read, WebFetch\r\nmodel: opus\r\n---\r\nFind fault.\r\n")
		w.Write(w.Home+"/.zcode/agents/poet.md", "---\ndisallowedTools:\n  - Bash\n---\nRhyme.")
		ended := run(`for (const agentType of ["general-purpose", "Explore", "critic", "poet", "plugin:gone"])
  await agent(agentType, { agentType })`)
		expectResult(t, ended, `null`)
		critic, poet := requestFor(t, w, "critic"), requestFor(t, w, "poet")
		if !strings.HasSuffix(critic.System, "Find fault.") || critic.Model != "large" ||
			!slices.Equal(critic.Tools, []string{"read_file"}) ||
			!strings.HasSuffix(poet.System, "Rhyme.") || slices.Contains(poet.Tools, "shell") {
			t.Errorf("the critic has %s, %v and %q; the poet has %v and %q", critic.Model, critic.Tools, critic.System, poet.Tools,
				poet.System)
		}
		if !slices.Contains(requestFor(t, w, "general-purpose").Tools, "write_file") ||
			slices.Contains(requestFor(t, w, "Explore").Tools, "write_file") {
			t.Error("general-purpose must write, and Explore must not")
		}
		if logged(ended, "plugin:gone") != 1 || logged(ended, "WebFetch") != 1 {
			t.Errorf("the log is %v", ended.Log)
		}
	})
	t.Run("Claude's tool names", func(t *testing.T) {
		expectResult(t, run(`await agent("tools", { tools: ["Read", "Grep", "Bash"] })`), `null`)
		tools := requestFor(t, w, "tools").Tools
		if !slices.Equal(tools, []string{"read_file", "search", "shell", "process_output", "process_wait", "process_stop"}) {
			t.Errorf("the tools are %v", tools)
		}
	})
	t.Run("loose meta after comments", func(t *testing.T) {
		w.Write(".claude/workflows/loose.js",
			strings.Repeat("// export const meta = { name: 'wrong' } comes below\n", 90)+`/* export const meta = */
export const meta = { name: 'loose', description: 'One ' + 'line', whenToUse: 'On Fridays', owner: 'us',
  phases: ['Plain', { title: 'Rich', detail: 'with detail', model: 'haiku' }] }
phase('Undeclared'); await agent('hinted', { phase: 'Rich' })`)
		expect(t, w.Run("workflows", "validate", "loose"), 0, "One line", "On Fridays", "Plain", "with detail", "haiku", "owner")
		expect(t, w.Run("workflows", "list", "--json"), 0, "One line", "On Fridays")
		ended := world.JSON[api.Run](w, "workflows", "run", "loose")
		phases := ended.Stats.Phases
		if len(phases) != 3 || phases[2].Title != "Undeclared" || len(ended.Log) > 0 ||
			!strings.Contains(fmt.Sprint(ended.Warnings), "owner") {
			t.Errorf("phases %v, log %v, warnings %v", phases, ended.Log, ended.Warnings)
		}
	})
	t.Run("a null check", func(t *testing.T) {
		const body = `return [(await sh("false")) ?? "nothing", await pipeline([1], () => sh("exit 2"), (found) => found.length)]`
		ended := run(body)
		expectResult(t, ended, `["nothing", [null]]`)
		if ended.Stats.NullBranches != 2 {
			t.Errorf("%d null branches", ended.Stats.NullBranches)
		}
		expectPause(t, run(body, "--on-agent-error", "throw"), "exception", 1, "")
		// Only a failure's own null skips the later stages.
		expectResult(t, run(`const first = async (how) => how === "own" ? null : (await sh("false")) ?? (how === "mended" ? "spare" : null);
return pipeline(["failed", "mended", "own"], first, (found) => "read " + found)`), `[null, "read spare", "read null"]`)
	})
	t.Run("edits without isolation", func(t *testing.T) {
		ended := run(`await parallel(["a", "b"].map((name) => () =>
  agent("call write_file " + JSON.stringify({ path: name + ".txt", content: name }))));
return await sh("cat a.txt b.txt")`)
		expectResult(t, ended, `"ab"`)
		expect(t, w.Run("workflows", "diff", ended.ID), 0, "+++ b/a.txt", "+++ b/b.txt")
		if status := w.Git(w.Repo, "status", "--porcelain", "*.txt"); status != "" {
			t.Errorf("the checkout was changed: %s", status)
		}
		expectResult(t, world.JSON[api.Run](w, "workflows", "run", "habit", "--reuse", ended.ID), `"ab"`)
		expect(t, w.Run("workflows", "diff", "last"), 0, "+++ b/a.txt")
	})
	t.Run("optional properties", func(t *testing.T) {
		const prompt = `call submit_result {"a": 1}`
		const schema = `{ type: "object", required: ["a"], properties: { a: { type: "number" }, b: { type: "string" } } }`
		expectResult(t, run(`return await agent('`+prompt+`', { schema: `+schema+` })`), `{"a": 1}`)
		if body := string(requestFor(t, w, prompt).Body); strings.Contains(body, `"strict":true`) {
			t.Errorf("the request asks for strict mode: %s", body)
		}
	})
	t.Run("URL", func(t *testing.T) {
		expectResult(t, run(`return new URL("../b?q=1", "https://example.org/x/a/").href`), `"https://example.org/x/b?q=1"`)
	})
}

func TestClaudesOwnProviderKnowsTheShortNames(t *testing.T) {
	t.Parallel()
	server := model.Start(obedient)
	t.Cleanup(server.Close)
	w := world.New(t, world.Options{NoBox: true})
	w.Env = append(w.Env, "ANTHROPIC_API_KEY=scripted", "ANTHROPIC_BASE_URL="+server.Origin)
	run := runScript(w, "short", `return await agent("x", { model: "haiku" })`)
	expectResult(t, run, `"You said: x"`)
	if !strings.HasPrefix(server.Requests()[0].Model, "claude-haiku") || logged(run, "haiku") > 0 {
		t.Errorf("the model was %s, and the log is %v", server.Requests()[0].Model, run.Log)
	}
}

func TestALargeScriptRunsWide(t *testing.T) {
	t.Parallel()
	const width, calls = 36, 225
	var arrived atomic.Int32
	full := make(chan struct{})
	w := world.New(t, world.Options{NoBox: true, Config: "[limits]\nconcurrent_jobs = 36\n", Script: func(r model.Request) model.Reply {
		if arrived.Add(1) == width {
			close(full)
		}
		select {
		case <-full:
		case <-r.Context.Done():
		}
		return model.Reply{Text: r.Prompt}
	}})
	run := runScript(w, "large", fmt.Sprintf(`const notes = %q;
const words = await parallel(Array.from({ length: %d }, (_, i) => () => agent(String(i))));
return [notes.length, words.every((word, i) => word === String(i))]`, strings.Repeat("n", 124<<10), calls))
	expectResult(t, run, `[126976, true]`)
	if run.Stats.Agents.Completed != calls {
		t.Errorf("%+v", run.Stats.Agents)
	}
}
