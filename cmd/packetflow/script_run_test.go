package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestOneScriptRunsTheSameHereAndOnTheBox(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: func(r model.Request) model.Reply {
		if strings.HasPrefix(r.Prompt, "List the bugs") {
			if r.Turn == 0 {
				return callsTool("read_file", map[string]string{"path": "greeting.txt"})
			}
			return callsTool("submit_result", map[string][]string{"bugs": {r.Prompt[17:20] + " one", r.Prompt[17:20] + " two"}})
		}
		return model.Reply{Text: strings.TrimPrefix(r.Prompt, "Try to disprove this: ") + " stands"}
	}})
	examples, _ := filepath.Abs("../../testdata/scripts")
	for _, computer := range []string{"local", world.Computer} {
		run := world.JSON[api.Run](w, "workflows", "run", "--computer", computer, examples+"/audit.workflow.js", "folders=api,lib")
		expectResult(t, run, `["api one stands", "api two stands", "lib one stands", "lib two stands"]`)
		s := run.Stats
		if run.Computer != computer || s.Agents.Completed != 6 || s.ModelRequests != 8 || s.Tokens.Total != 880 ||
			s.Tools.ByName["read_file"] != 2 ||
			len(s.Phases) != 2 || s.Phases[1].Title != "Check" || run.Source.Meta.Name != "audit" || len(run.Source.SHA256) != 64 {
			t.Errorf("on %s: %+v from %+v", computer, s, run.Source)
		}
		expectResult(t, world.JSON[api.Run](w, "workflows", "run", "--computer", computer, examples+"/count-lines.workflow.js"),
			`{"README.md": 3, "greeting.txt": 1, "src/add.sh": 1}`)
	}

	example, _ := os.ReadFile(examples + "/audit.workflow.js")
	if fenced(t, "scripts.md", "js")[0] != string(example) {
		t.Error("docs/scripts.md shows another audit script")
	}
}

func TestAScriptOfCommandsNeedsNoModel(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	const body = `return [typeof args, args ?? null, await sh("printf ok"), budget.total, String(budget.remaining())]`
	expectResult(t, runScript(w, "plain", body), `["undefined", null, "ok", null, "Infinity"]`)
	expectResult(t, runScript(w, "plain", body, "n=1"), `["object", {"n": "1"}, "ok", null, "Infinity"]`)
	expectResult(t, runScript(w, "plain", body, "--args", `[1, true]`, "--budget", "5"), `["object", [1, true], "ok", 5, "5"]`)
	saveScript(w, "marks", `return ["a < b && c", "\\u003c"]`)
	expect(t, w.Run("workflows", "run", "marks"), 0, `"a < b && c"`, `"\\u003c"`)
	expectPause(t, runScript(w, "asks", `await parallel([() => agent("hello")])`), "configuration", 2, "no model is set up")
}

func TestTheFailureRules(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	run := runScript(w, "rules", `const thrown = await sh("exit 3", { label: "three" }).catch((e) => e.message.includes('"three"'));
const branches = await parallel([() => sh("exit 1"), () => sh("printf b")]);
const items = await pipeline(["true", "false"], (command) => sh(command), (_, item, i) => sh("printf " + item + i));
return [thrown, branches, items, await sh("echo no", { schema: { type: "integer" } }).catch(() => "refused")]`)
	expectResult(t, run, `[true, [null, "b"], ["true0", null], "refused"]`)
	if run.Stats.NullBranches != 2 || run.Stats.Agents.Failed != 4 || logged(run, "became null") != 2 {
		t.Errorf("%+v, %v", run.Stats, run.Log)
	}
	expect(t, w.Run("workflows", "show", run.ID), 0, "null")

	const direct = "\nreturn await agent('exit 4', { model: 'shell/sh' })"
	run = runScript(w, "direct", direct)
	expectPause(t, run, "exception", 3, "direct.workflow.js:3")
	if run.Failure.Stack == "" {
		t.Error("the failure has no stack")
	}
	expect(t, w.Run("workflows", "run", "direct"), 1, "paused")
	expectResult(t, runScript(w, "direct", direct, "--on-agent-error", "null"), `null`)
}

func TestARefusedKeyPausesAndMakesNoNulls(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	w.Env = append(w.Env, world.KeyEnv+"=stale")
	run := runScript(w, "keys", `return await parallel(["a", "b"].map((word) => () => agent(word).catch(() => null)))`)
	expectPause(t, run, "auth", 0, "")
	w.Env = w.Env[:len(w.Env)-1]
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", run.ID), `["You said: a", "You said: b"]`)
}

func TestBadScriptsAreRefusedBeforeTheStart(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	for name, bad := range map[string]struct{ text, want string }{
		"no-meta":  {"return 1", "export const meta"},
		"bad-meta": {"\nexport const meta = { name: 7, description: 'x' }\nawait agent('x')", "bad-meta.js:2"},
		"syntax":   {scriptText("syntax", "\nconst = 1"), "syntax.js:3"},
		"imports":  {scriptText("imports", "import fs from 'node:fs'"), "import"},
		"default":  {scriptText("default", "export default async function () {}"), "drop this export"},
		"huge":     {scriptText("huge", "//"+strings.Repeat("x", 512<<10)), "512 KiB"},
	} {
		w.Write(".claude/workflows/"+name+".js", bad.text)
		expect(t, w.Run("workflows", "validate", name), 2, bad.want)
		expect(t, w.Run("workflows", "run", name), 2, bad.want)
	}
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) > 0 {
		t.Errorf("runs were started: %+v", runs)
	}
	expect(t, w.Run("workflows", "list"), 0, "invalid", "review-changes")

	w.Write("windows.js", "\uFEFF"+strings.ReplaceAll(scriptText("windows", "return `a\nb`"), "\n", "\r\n"))
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "windows.js"), `"a\nb"`)
}

func TestABadScriptHarmsNoOtherRun(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	saveScript(w, "bystander", `return await sh('until [ -e "$HOME/gate" ]; do sleep 0.05; done; printf through')`)
	bystander := world.JSON[api.Run](w, "workflows", "run", "--detach", "bystander")
	for _, bad := range []struct {
		body, kind string
		line       int
		message    string
	}{
		{"const a = {}; a.a = a; return a", "bad_result", 0, "JSON"},
		{"await new Promise(() => {})", "never_settles", 0, "never"},
		{"Math.random()", "exception", 2, "Math.random"},
		{"const kept = []; for (;;) kept.push(new ArrayBuffer(64 << 20))", "watchdog_memory", 2, "512 MiB"},
		{"agent()", "invalid_call", 2, "the prompt must be a string"},
		{"await agent('x', 'fast')", "invalid_call", 2, "the options must be an object"},
		{"await agent('x', { lable: 'a' })", "invalid_call", 2, `did you mean "label"?`},
		{"await agent('x', { maxTurns: '3' })", "invalid_call", 2, `maxTurns must be a whole number, and is "3"`},
		{"await agent('x', { timeoutMs: 0 })", "invalid_call", 2, "timeoutMs must be from 1"},
		{"await agent('x', { isolation: 'remote' })", "invalid_call", 2, `isolation must be "worktree"`},
		{"await agent('x', { effort: 'hgih' })", "invalid_call", 2, `"high"`},
		{"await agent('x', { agentType: 'Explor' })", "invalid_call", 2, `did you mean "Explore"?`},
		{"await agent('true', { model: 'shell/sh', instructions: 'x' })", "invalid_call", 2, "instructions is for a model"},
		{"await parallel([\n() => agent('x', { schema: { type: 'text' } })])", "invalid_call", 3, "the schema is not valid"},
		{"await parallel([\n() => agent('x', { systemPrompt: 'y' }).catch(() => null)])", "policy", 3, "systemPrompt is not allowed"},
		{"await agent('x', { subagents: true })", "policy", 2, "nested subagents"},
		{"await agent('x', { tools: ['Task'] })", "policy", 2, "nested subagents"},
		{"await agent('x', { tools: ['read_fil'] })", "policy", 2, `did you mean "read_file"?`},
		{"await agent('x', { skills: ['deploy'] })", "policy", 2, "policy.skills"},
		{"await agent('x', { model: 'openai/gpt' })", "policy", 2, "export OPENAI_API_KEY"},
		{"await agent('x', { model: 'scriptd/model' })", "policy", 2, `did you mean "scripted"?`},
	} {
		run := runScript(w, "bad", bad.body)
		if bad.line == 0 && run.Failure != nil {
			bad.line = run.Failure.Line
		}
		expectPause(t, run, bad.kind, bad.line, bad.message)
	}
	if n := len(w.Model.Requests()); n > 0 {
		t.Errorf("the model was asked %d times", n)
	}
	openGateHere(w)
	expectResult(t, world.JSON[api.Run](w, "workflows", "attach", bystander.ID), `"through"`)
}

func TestARunawayIsBounded(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient, Config: "[limits]\nscript_agents = 5\n"})
	run := runScript(w, "loop", `for (let i = 0; ; i++) await agent("echo " + i, { model: "shell/sh" }).catch(() => {})`)
	expectPause(t, run, "agent_limit", 2, "limits.script_agents")
	run = world.JSON[api.Run](w, "workflows", "resume", run.ID)
	if len(run.Jobs) != 5 || run.Stats.Agents.Cached != 5 || run.Status != api.Paused {
		t.Errorf("the resumed run is %s with %+v", run.Status, run.Stats.Agents)
	}
	expectPause(t, runScript(w, "free", `for (;;) await workflow("nothing").catch(() => {})`), "agent_limit", 2, "")

	run = runScript(w, "spend", `for (const word of "abcd") await agent(word); return budget.spent()`, "--budget", "200")
	expectPause(t, run, "budget", 0, "220 of 200")
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", run.ID, "--budget", "0"), `440`)

	run = runScript(w, "thrifty", `let n = 0; while (budget.remaining() > 100) await agent("turn " + n++); return n`, "--budget", "350")
	expectResult(t, run, `3`)
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", run.ID), `3`)

	w.Write(filepath.Join(w.State, "config.toml"), "[limits]\nscript_timeout = \"1s\"\n")
	expectPause(t, runScript(w, "slow", `await sh("sleep 600").catch(() => {})`), "timeout", 0, "limits.script_timeout")
}

func TestNestedWorkflows(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: obedient})
	saveScript(w, "inner",
		`phase("Ask"); return [await agent(args.word), await workflow("inner").catch((e) => e.message.includes("one level"))]`)
	saveScript(w, "throws", `throw new Error("oops")`)
	workflow(w, "echo", shell("printf %s {{.inputs.n}}"))
	w.Write("tools/near.js", scriptText("near", `return "near"`))
	run := runScript(w, "outer", `const why = (e) => e.message;
return [await workflow("inner", { word: "hi" }), await workflow("echo", { n: 7 }), await workflow({ scriptPath: "tools/near.js" }),
  budget.spent(),
  /throws.workflow.js:2.*oops/.test(await workflow("throws").catch(why)), /no workflow is named/.test(await workflow("none").catch(why))]`)
	expectResult(t, run, `[["You said: hi", true], "7", "near", 110, true, true]`)
	for _, job := range run.Jobs {
		if job.TaskType != api.NestedWorkflowChild || job.Depth != 2 || !strings.HasPrefix(job.CallPath, "workflow#") {
			t.Errorf("%+v", job)
		}
	}
	if run.Jobs[0].Phase != "inner: Ask" {
		t.Errorf("the nested phase is %q", run.Jobs[0].Phase)
	}
	saveScript(w, "inner", `await agent("x", { systemPrompt: "y" })`)
	expectPause(t, runScript(w, "outer", "\nawait parallel([() => workflow('inner')])"), "policy", 2, "inner.workflow.js:2")

	// A script of the computer's project has that project's files, and not the laptop's.
	w.Write(".claude/agents/helper.md", "From the laptop.")
	w.Write(w.Root+"/.claude/agents/helper.md", "From the box.")
	w.Write(w.Root+"/tools/near.js", scriptText("near", `return "far"`))
	w.Write(w.Root+"/.zcode/workflows/theirs.workflow.js", scriptText("theirs", `await agent("whose", { agentType: "helper" });
const refused = (scriptPath) => workflow({ scriptPath }).catch((e) => e.message.includes("outside the project"));
return [await workflow({ scriptPath: "tools/near.js" }), await refused(args.path), await refused("../../../../near.js")]`))
	run = world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, "theirs", "path="+w.Repo+"/tools/near.js")
	expectResult(t, run, `["far", true, true]`)
	if system := requestFor(t, w, "whose").System; run.Source.Scope != "remote-project" || !strings.Contains(system, "From the box.") {
		t.Errorf("scope %s, system prompt %q", run.Source.Scope, system)
	}
}

func TestAScriptOfARemoteSessionLeavesTheLocalProjectAlone(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: obedient})
	session := talkOn(t, w, world.Computer).Client
	saveScript(w, "which", `return "laptop"`)
	w.Write(w.Root+"/.zcode/workflows/which.workflow.js", scriptText("which", `return "box"`))
	run, err := session.Start(t.Context(), api.Start{Script: scriptText("inline", `const file = "/.zcode/workflows/which.workflow.js";
return [await workflow("which"), await workflow({ scriptPath: "." + file }),
  await workflow({ scriptPath: args + file }).catch(() => "refused")]`),
		Args: json.RawMessage(`"` + w.Repo + `"`)})
	if err != nil {
		t.Fatal(err)
	}
	expectResult(t, world.JSON[api.Run](w, "workflows", "attach", run.ID), `["box", "box", "refused"]`)
	if _, err := session.Create(t.Context(), api.Create{Task: "anything"}); err == nil || !strings.Contains(err.Error(), "--user") {
		t.Errorf("create gave %v", err)
	}
}
