package main

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// editing defines edit(), which runs a command as a write job and gives its handle.
const editing = `const edit = (command, more) => sh(command, { isolation: "worktree", detail: true, ...more }); `

// followsExamples makes the edits that the examples in the manual and the guide ask for.
func followsExamples(r model.Request) model.Reply {
	for task, command := range map[string]string{
		"Add --verbose": "echo cli > greeting.txt", "Log each request": "echo server > greeting.txt",
		"Make the tests pass": "echo cli and server > greeting.txt",
		"Add logging to api":  "touch api", "Add logging to store": "touch store",
	} {
		if strings.HasPrefix(r.Prompt, task) && r.Turn == 0 {
			return callsShell(command)
		}
	}
	return obedient(r)
}

func TestScriptsBuildOnChanges(t *testing.T) {
	t.Parallel()
	rig.Need(t, "make")
	project := fstest.MapFS{"Makefile": {Data: []byte("test:\n\ttest -f greeting.txt\n")}}
	shared := world.New(t, world.Options{NoBox: true, Script: followsExamples, Project: project})
	test := func(name string, body func(t *testing.T, w *world.World)) {
		t.Run(name, func(t *testing.T) { body(t, shared.For(t)) })
	}

	test("a handle tells of its change", func(t *testing.T, w *world.World) {
		run := runScript(w, "tell", editing+`
			const small = await edit("echo bye > greeting.txt; mv README.md 'read me.md'; echo 1 > é.txt; echo 3",
				{ schema: { type: "integer" } });
			const large = await edit("seq 20000 > a.txt; echo last > z.txt");
			const none = await sh("printf hi", { detail: true });
			return [{ ...small, id: small.id.slice(0, 4), change: { ...small.change, patch: small.change.patch.includes("\n+bye\n") } },
				large.change.files, large.change.added, large.change.patch.length < 70000, none.text, none.value, none.change]`)
		expectResult(t, run, `[{"id": "job_", "text": "3\n", "value": 3, "outputs": [],
			"change": {"files": ["greeting.txt", "read me.md", "é.txt"], "added": 2, "removed": 1, "patch": true}},
			["a.txt", "z.txt"], 20001, true, "hi", null, null]`)
	})

	test("from and deliver replay", func(t *testing.T, w *world.World) {
		run := runScript(w, "build", editing+`
			const [a, b] = await parallel(["a", "b", "unused"].map((name) => () => edit("echo " + name + " > " + name)));
			const both = await edit("cat a b > c", { from: [JSON.parse(JSON.stringify(a)), structuredClone(b)] });
			const failure = await sh("touch scratch && cat c && exit 3", { from: both }).catch((error) => error.message);
			const read = await agent('call read_file {"path": "c"}', { from: both });
			const { passed, reason } = await verify("grep -c . c; false", { from: both });
			deliver(both);
			return [both.change.files, /status 3: a\nb$/.test(failure), /a[^]*b/.test(read), passed, reason.endsWith("\n2")]`)
		const want = `[["a", "b", "c"], true, true, false, true]`
		expectResult(t, run, want)
		expectChange(t, w, run, "a", "b", "c")
		if logged(run, "without waiting") > 0 {
			t.Errorf("a delivery need not be awaited: %v", run.Log)
		}
		for _, again := range [][]string{{"resume", run.ID}, {"run", "build", "--reuse", run.ID}} {
			replayed := world.JSON[api.Run](w, append([]string{"workflows"}, again...)...)
			expectResult(t, replayed, want)
			expectChange(t, w, replayed, "a", "b", "c")
			failed := func(job api.Job) bool { return strings.HasPrefix(job.Label, "touch scratch") }
			replayed.Jobs = slices.DeleteFunc(replayed.Jobs, failed)
			expectAllCached(t, replayed)
		}
	})

	test("what is no change starts nothing", func(t *testing.T, w *world.World) {
		foreign := runScript(w, "other", editing+`return edit("touch a")`).Result
		saveScript(w, "bad", editing+`const idle = await edit("true"), read = await sh("true", { detail: true });
			const values = { idle, read, foreign: JSON.parse(args.foreign),
				forged: { ...idle, id: "job_0" }, text: "done", null: null, empty: [], hole: [null] };
			try { await (args.by === "from" ? sh("echo started", { from: values[args.bad] }) : deliver(values[args.bad])) } catch {}`)
		id := ""
		for _, c := range [][3]string{
			{"from", "idle", `from has no change, since "true" changed no file`},
			{"from", "read", `could not write: give that call isolation`},
			{"from", "foreign", "no such handle in this run"}, {"deliver", "forged", `deliver(): the argument has the id "job_0"`},
			{"from", "text", "gives with detail: true"}, {"from", "null", "from is null"}, {"deliver", "empty", "an empty array"},
			{"from", "hole", "from[0] is null"},
		} {
			command := []string{"workflows", "resume", id}
			if id == "" {
				command = []string{"workflows", "run", "bad"}
			}
			run := world.JSON[api.Run](w, append(command, "by="+c[0], "bad="+c[1], "foreign="+string(foreign))...)
			expectPause(t, run, "invalid_call", map[string]int{"from": 1, "deliver": 5}[c[0]], c[2])
			id = run.ID
			if len(run.Jobs) != 2 {
				t.Errorf("%s: %d jobs", c[1], len(run.Jobs))
			}
		}
	})

	test("a conflict is never delivered", func(t *testing.T, w *world.World) {
		run := runScript(w, "clash", editing+`
			const sides = await parallel(["left", "right"].map((side) => () => edit("echo " + side + " > greeting.txt", { label: side })));
			return [await sh("true", { from: sides }).catch((error) => error.message),
				await deliver(sides).catch((error) => error.message)]`)
		expectFailed(t, run, "conflict", "nothing is delivered", "greeting.txt", `"left"`, `"right"`)
		if strings.Count(string(run.Result), "conflict in greeting.txt") != 2 || run.Change != nil {
			t.Errorf("the script was told %s, and the change is %+v", run.Result, run.Change)
		}
	})

	test("nested scripts", func(t *testing.T, w *world.World) {
		saveScript(w, "inner", editing+`const own = await edit("touch " + args.name, { from: args.from }); deliver(own); return own`)
		run := runScript(w, "outer", `await parallel(["x", "y"].map((name) => () => workflow("inner", { name })))`)
		expectChange(t, w, run, "x", "y")
		run = runScript(w, "outer", `const x = await workflow("inner", { name: "x" });
			await workflow("inner", { name: "y", from: x }); deliver(x)`)
		expectChange(t, w, run, "x")
		saveScript(w, "inner", `markFailed("half of it"); return "the report"`)
		expectResult(t, runScript(w, "outer", `return workflow("inner").catch((error) => error.message)`),
			`"workflow(\"inner\"): half of it\n\nthe report"`)
	})

	test("the shared worktree", func(t *testing.T, w *world.World) {
		run := runScript(w, "shared", editing+`const loose = await sh("touch loose", { detail: true });
			const own = await edit("touch own"); const seen = await sh("ls loose own 2>/dev/null; true", { from: own });
			if (args) deliver(loose); return [loose.change, seen]`, "--shared-worktree")
		expectResult(t, run, `[null, "own\n"]`)
		expectChange(t, w, run, "own")
		if logged(run, "leaves out whatever agents wrote in the shared worktree") != 1 {
			t.Errorf("the log is %v", run.Log)
		}
		expectPause(t, world.JSON[api.Run](w, "workflows", "resume", run.ID, "a=b"), "invalid_call", 4, "worked in the shared worktree")
	})

	test("scripts for Claude Code keep their own words", func(t *testing.T, w *world.World) {
		const body = `return sh("printf hi", { detail: "brief", from: "me", check: true, form: 1 })`
		w.Write(".claude/workflows/words.js", scriptText("words", body))
		expectResult(t, world.JSON[api.Run](w, "workflows", "run", "words"), `"hi"`)
	})

	test("the examples", func(t *testing.T, w *world.World) {
		run := runScript(w, "manual", fenced(t, "scripts.md", "js")[1])
		expectResult(t, run, "null")
		mentionsAll(t, w.OK("workflows", "diff", run.ID).Stdout, "\n+cli and server\n")
		run = runScript(w, "guide", captures(t, workflowtool.Tool().Description, `(?s)\n(const check = .*?)\n\n`)[0])
		expectChange(t, w, run, "api", "store")
	})
}
