package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestAHandedOffScriptTakesItsFilesAlong(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: obedient, Config: mayLeaveEffects + "skills = [\"care\"]\n"})
	s.play("in their order of precedence", scriptsKeepTheirPrecedence)
	s.play("a name that was not sent", aNameThatWasNotSentPauses)
	s.play("a path that was not sent", aPathThatWasNotSentPauses)
	s.play("up to a limit", theBundleHasALimit)
}

// saveAnswer saves a script in dir that returns a text.
func (s scene) saveAnswer(dir, name, text string) {
	s.Write(filepath.Join(dir, ".zcode/workflows", name+".workflow.js"), scriptText(name, "return '"+text+"'"))
}

func scriptsKeepTheirPrecedence(s scene) {
	for dir, names := range map[string]string{s.Repo: "a", s.Root: "a b", s.Home: "a b c", s.Box.Home: "a b c"} {
		where := map[string]string{s.Repo: "project", s.Root: "computer", s.Home: "home", s.Box.Home: "the computer's home"}[dir]
		for name := range strings.FieldsSeq(names) {
			s.saveAnswer(dir, name, strings.ReplaceAll(where, "'", ""))
			s.Write(filepath.Join(dir, ".claude/agents", name+".md"), "Type "+name+" of "+where+".")
		}
	}
	s.Write(filepath.Join(s.Home, ".claude/skills/care/SKILL.md"), "Take care.")
	s.Write("tools/check.js", scriptText("check", "return 'by path'"))
	workflow(s.World, "steps", shell("printf toml"))
	saveScript(s.World, "all", "await sh(`"+awaitGate+"`); const found = [];"+
		"for (const name of ['a', 'b', 'c']) {"+
		"  found.push(await workflow(name)); await agent('as ' + name, {agentType: name, skills: ['care']}) }"+
		"return [...found, await workflow({scriptPath: 'tools/check.js'}), await workflow('steps')]")
	id := s.atTheGate("all", "--send-key")

	open := shutLaptop(s.t, s.World)
	s.saveAnswer(s.Repo, "a", "an edit")
	s.openGate()
	s.expectNotices(id, "completed")
	open()
	expectResult(s.t, s.run("attach", id), `["project", "computer", "home", "by path", "toml"]`)
	for name, where := range map[string]string{"a": "project", "b": "computer", "c": "home"} {
		system := requestFor(s.t, s.World, "as "+name).System
		if !strings.Contains(system, "Type "+name+" of "+where) || !strings.Contains(system, "Take care.") {
			s.t.Errorf("the agent %s was told:\n%s", name, system)
		}
	}
}

func aNameThatWasNotSentPauses(s scene) {
	saveScript(s.World, "late", "await sh('echo once >> ~/effects/log'); const known = await workflow('later');"+
		"await agent('typed', {agentType: 'newcomer'}); return [known, await workflow('never').catch(() => 'caught')]")
	run := s.handOff("late", "--send-key")
	expectPause(s.t, run, "not_sent", 2, "packetflow workflows resume "+run.ID)
	s.saveAnswer(s.Home, "later", "supplied")
	run = s.run("resume", run.ID)
	if run.Status != api.Paused || !strings.Contains(string(run.Error), "newcomer") {
		s.t.Fatalf("without its agent type the run is %s: %s", run.Status, run.Error)
	}
	s.Write(".claude/agents/newcomer.md", "New here.")
	expectPause(s.t, s.run("resume", run.ID), "not_sent", 2, "never")
	// The laptop has none either, which the script is now told.
	expectResult(s.t, s.run("resume", run.ID), `["supplied", "caught"]`)
	s.expectEffects("once\n")
}

func aPathThatWasNotSentPauses(s scene) {
	s.Write("tools/computed.js", scriptText("computed", "return 'by path'"))
	saveScript(s.World, "paths", "return workflow({scriptPath: args})")
	run := s.handOff("paths", "--send-key", "--args", `"tools/computed.js"`)
	expectPause(s.t, run, "not_sent", 2, "tools/computed.js")
	expectResult(s.t, s.run("resume", run.ID), `"by path"`)

	// The computer says what is wanted, so it cannot have just any file of the laptop.
	private := filepath.Join(s.Home, "private.js")
	s.Write(private, scriptText("private", "return 'private'"))
	run = s.handOff("paths", "--send-key", "--args", `"`+private+`"`)
	expect(s.t, s.Run("workflows", "resume", run.ID), 1, "only if it lies in the project")
}

func theBundleHasALimit(s scene) {
	for _, name := range strings.Fields("a b c d e f g h i") {
		s.Write(filepath.Join(s.Home, ".zcode/skills", name, "SKILL.md"), strings.Repeat("x", 1_000_000))
	}
	defer os.RemoveAll(filepath.Join(s.Home, ".zcode/skills"))
	saveScript(s.World, "heavy", "await sh(`"+awaitGate+"`); return 'stayed'")
	expect(s.t, s.Run(onBox("heavy", "--hand-off", "--send-key")...), 2, "8 MiB", "--hand-off=false")

	// A run under way is left as it was.
	s.OK(onBox("heavy", "--detach")...)
	awaitGatekeeper(s.t, s.World)
	expect(s.t, s.Run("workflows", "hand-off", "last", "--send-key"), 2, "8 MiB")
	s.openGate()
	expectResult(s.t, s.run("attach", "last"), `"stayed"`)
}
