package main

// A restart replays what was decided, whatever the files and the shell say by then.

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestANestedWorkflowIsFrozenUntilAResume(t *testing.T) {
	t.Parallel()
	command := func(version string) string {
		return fmt.Sprintf("echo %[1]s >> ~/effects/log; %s; printf %[1]s", version, awaitGate)
	}
	w := world.New(t, world.Options{Config: mayLeaveEffects})
	log := effects(w)
	define := func(version string) {
		workflow(w, "toml", shell(command(version)))
		saveScript(w, "script", "return await sh(`"+command(version)+"`)")
		w.Write("tools/path.js", scriptText("path", "return await sh(`"+command(version)+"`, { timeoutMs: 600000 })"))
		w.Write(filepath.Join(w.Root, ".zcode/workflows/there.workflow.js"),
			scriptText("there", "return await sh(`"+command(version)+" `)"))
		saveScript(w, "removed", "return await sh(` "+command(version)+"`)")
	}
	define("old")
	saveScript(w, "outer", `return await parallel(
		["toml", "script", { scriptPath: "tools/path.js" }, "there", "removed"].map((ref) => () => workflow(ref)))`)
	run := world.JSON[api.Run](w, "workflows", "run", "--computer", world.Computer, "--detach", "outer")
	rig.Eventually(t, "all five commands", func() bool { return readFile(t, log) == strings.Repeat("old\n", 5) })

	w.OK("controller", "stop")
	define("new")
	if err := os.Remove(filepath.Join(w.Repo, ".zcode/workflows/removed.workflow.js")); err != nil {
		t.Fatal(err)
	}
	openGateThere(w)
	run = world.JSON[api.Run](w, "workflows", "attach", run.ID)
	if got := readFile(t, log); got != strings.Repeat("old\n", 5) || len(run.Jobs) != 5 {
		t.Errorf("%d jobs, with the effects %q", len(run.Jobs), got)
	}
	expectResult(t, run, `["old", "old", "old", "old", "old"]`)

	define("new")
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", run.ID), `["new", "new", "new", "new", "new"]`)
}

func TestAgentTypesAndSkillsAreFrozenUntilAResume(t *testing.T) {
	t.Parallel()
	// The model answers with the marked lines of its system prompt.
	w := world.New(t, world.Options{NoBox: true, Config: "[policy]\nskills = [\"craft\"]\n", Script: func(r model.Request) model.Reply {
		marked := slices.DeleteFunc(strings.Fields(r.System), func(word string) bool { return !strings.HasPrefix(word, "@@") })
		slices.Sort(marked)
		return model.Reply{Text: cmp.Or(strings.ReplaceAll(strings.Join(marked, " "), "@@", ""), "none")}
	}})
	define := func(version string) {
		w.Write(".zcode/agents/expert.md", "@@"+version+"-type\n")
		w.Write(".zcode/skills/craft/SKILL.md", "@@"+version+"-skill\n")
	}
	define("old")
	saveScript(w, "typed", `const ask = (prompt) => agent(prompt, { agentType: "expert", skills: ["craft"] });
const before = [await ask("before"), await agent("built in", { agentType: "Explore" })];
await sh(`+"`"+awaitGate+"`"+`);
return [...before, await ask("after")]`)
	run := world.JSON[api.Run](w, "workflows", "run", "--detach", "typed")
	awaitGatekeeper(t, w)

	w.OK("controller", "stop")
	define("new")
	w.Write(".zcode/agents/Explore.md", "@@shadow\n") // that there was no such file is frozen too
	openGateHere(w)
	run = world.JSON[api.Run](w, "workflows", "attach", run.ID)
	if asked := prompts(w); !slices.Equal(asked, []string{"before", "built in", "after"}) {
		t.Errorf("the model was asked %q", asked)
	}
	expectResult(t, run, `["old-skill old-type", "none", "old-skill old-type"]`)
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", run.ID), `["new-skill new-type", "shadow", "new-skill new-type"]`)
}

func TestAKeyGoesOnlyToTheAddressThatItCameWith(t *testing.T) {
	t.Parallel()
	// Each way to name an address points a shell at a service, and gives it a key.
	for provider, point := range map[string]func(w *world.World, service *model.Server, key string){
		"openai": func(w *world.World, service *model.Server, key string) {
			w.Env = append(w.Env, "OPENAI_BASE_URL="+service.URL, "OPENAI_API_KEY="+key)
		},
		"anthropic": func(w *world.World, service *model.Server, key string) {
			w.Env = append(w.Env, "ANTHROPIC_BASE_URL="+service.Origin, "ANTHROPIC_API_KEY="+key)
		},
		"configured": func(w *world.World, service *model.Server, key string) {
			const table = "[providers.configured]\napi = \"openai-chat\"\nbase_url = %q\napi_key_env = \"OWN_KEY\"\n"
			w.Write(filepath.Join(w.State, "config.toml"), fmt.Sprintf(table, service.URL))
			w.Env = append(w.Env, "OWN_KEY="+key)
		},
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			first, second := model.Start(obedient), model.Start(obedient)
			t.Cleanup(first.Close)
			t.Cleanup(second.Close)
			w := world.New(t, world.Options{NoBox: true})
			workflow(w, "later", shell(awaitGate)+then("ask")+`prompt = "Hello."`)
			point(w, first, "sk-first")
			w.OK("workflows", "run", "--detach", "--model", provider+"/model", "later")
			crashController(t, w)
			openGateHere(w)

			point(w, second, "sk-second")
			awaitHoldup(w)
			// Nor does a later command's key count, nor the right address with no key.
			expectWaiting(t, w, api.OnKey)
			point(w, first, "")
			expectWaiting(t, w, api.OnKey)

			point(w, first, "sk-renewed")
			expectResult(t, world.JSON[api.Run](w, "workflows", "attach", "last"), `"You said: Hello."`)
			if own, strayed := keysSeen(first), keysSeen(second); !slices.Equal(own, []string{"sk-renewed"}) || len(strayed) > 0 {
				t.Errorf("the run's service got the keys %q, and the other %q", own, strayed)
			}
		})
	}
}
