package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/workflowtool"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// fenced is a page's code blocks in one language.
func fenced(t *testing.T, page, language string) []string {
	t.Helper()
	return captures(t, readFile(t, "../../docs", page), "(?s)```"+language+"\n(.*?)```")
}

// findsOneBug answers the audit scripts and create, and is otherwise obedient.
func findsOneBug(r model.Request) model.Reply {
	switch {
	case strings.HasPrefix(r.Prompt, "Write a workflow script"):
		return author(r)
	case strings.HasPrefix(r.Prompt, "List the bugs"):
		return callsTool("submit_result", map[string][]string{"bugs": {"a bug"}})
	}
	return obedient(r)
}

func TestTheExamplesOfScriptsRun(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: findsOneBug})
	const checked = `["You said: Try to disprove this: a bug", "You said: Try to disprove this: a bug"]`
	w.Write(".zcode/workflows/audit.workflow.js", fenced(t, "scripts.md", "js")[0])
	var printed []string
	for line := range strings.Lines(strings.Join(fenced(t, "scripts.md", "sh"), "")) {
		printed = append(printed, w.OK(strings.Fields(line)[1:]...).Stdout)
	}
	if len(printed) != 3 || !sameJSON(printed[1], checked) || !strings.HasSuffix(printed[2], ".workflow.js\n") {
		t.Errorf("the commands printed %q", printed)
	}

	// The example that models are taught from.
	w.Write("guide.js", captures(t, workflowtool.Tool().Description, `(?s)\n(export const meta .*?)\n\n`)[0])
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "guide.js"), checked)

	w.Write(w.State+"/config.toml", readFile(t, w.State, "config.toml")+fenced(t, "scripts.md", "toml")[0])
	w.Write(".claude/agents/migrator.md", fenced(t, "scripts.md", "markdown")[0])
	w.Write(".zcode/skills/migrations/SKILL.md", "Mind the locks.")
	expectResult(t, runScript(w, "typed", `return await agent("typed", { agentType: "migrator", skills: ["migrations"] })`),
		`"You said: typed"`)
	r := requestFor(t, w, "typed")
	const skill = "Use the skill \"migrations\", whose files are in the project's .zcode/skills/migrations:\n\nMind the locks."
	if !strings.HasSuffix(r.System, "rolled back.\n\n"+skill) || !slices.Equal(r.Tools, []string{"read_file", "search"}) {
		t.Errorf("tools %v, system prompt %q", r.Tools, r.System)
	}
}

func TestTheTypesForEditorsNameWhatScriptsHave(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	types, page := readFile(t, "../../docs", "workflow.d.ts"), readFile(t, "../../docs", "scripts.md")
	globals, _ := json.Marshal(captures(t, types, `(?m)^declare \w+ (\w+)`))
	expectResult(t, runScript(w, "globals", `return args.filter((name) => !(name in globalThis))`, "--args", string(globals)), `[]`)

	// A refusal lists the options that the controller takes.
	refusal := string(runScript(w, "options", `await agent("x", { unheardOf: 1 })`).Error)
	taken := strings.Split(captures(t, refusal, `one of (.*)`)[0], ", ")
	declared := captures(t, captures(t, types, `(?s)interface AgentOptions (.*?)\n}`)[0], `(?m)^  (\w+)\?:`)
	slices.Sort(declared)
	if !slices.Equal(declared, taken) {
		t.Errorf("workflow.d.ts has %v, and the refusal is %s", declared, refusal)
	}
	for _, option := range taken {
		if !strings.Contains(page, "`"+option+"`") {
			t.Errorf("scripts.md leaves out %s", option)
		}
	}
}
