package main

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestAnEditPaysOnlyForWhatChanged(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	first := runScript(w, "edit", `await agent("kept"); await agent("old"); await agent("isolated", { isolation: "worktree" }); oops()`)
	expectPause(t, first, "exception", 2, "oops")

	saveScript(w, "edit",
		`await agent("inserted"); await agent("kept", { label: "renamed" }); await agent("new");
return await agent("isolated", { isolation: "worktree" })`)
	second := world.JSON[api.Run](w, "workflows", "resume", first.ID)
	expectResult(t, second, `"You said: isolated"`)
	if second.ID != first.ID || second.Stats.Agents.Cached != 2 || second.Source.SHA256 == first.Source.SHA256 {
		t.Errorf("%s has %+v and hash %s", second.ID, second.Stats.Agents, second.Source.SHA256)
	}

	w.Write(".zcode/workflows/edit.workflow.js", scriptText("edit", "const ="))
	expect(t, w.Run("workflows", "resume", first.ID), 2, "edit.workflow.js:2")
	saveScript(w, "edit", `return [await agent("old"), await agent("kept", { effort: "low" })]`)
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", first.ID), `["You said: old", "You said: kept"]`)
	if asked := prompts(w); !slices.Equal(asked, []string{"kept", "old", "isolated", "inserted", "new", "kept"}) {
		t.Errorf("the model was asked %q", asked)
	}
}

func TestEditsThatWerePrunedAreNotTakenFromTheCache(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	first := runScript(w, "pruned", `await agent("reads"); return await sh("touch made", { isolation: "worktree" })`)
	w.OK("workflows", "prune", "--force", "--yes")
	expect(t, w.Run("workflows", "resume", first.ID), 2, "was pruned", "--reuse")
	again := world.JSON[api.Run](w, "workflows", "run", "pruned", "--reuse", first.ID)
	if !again.Jobs[0].Cached || again.Jobs[1].Cached {
		t.Errorf("%+v", again.Jobs)
	}
	expect(t, w.Run("workflows", "diff", again.ID), 0, "made")
}

func TestAPipelineThatFinishedInAnotherOrderIsWhollyCached(t *testing.T) {
	t.Parallel()
	// Each item's first stage waits until the item after it has reached its second.
	var mu sync.Mutex
	turn := map[string]chan struct{}{"a": make(chan struct{}), "b": make(chan struct{}), "c": make(chan struct{})}
	next := []string{"c", "b", "a"}
	close(turn["c"])
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		if r.Prompt != "same" {
			select {
			case <-turn[r.Prompt]:
			case <-r.Context.Done():
			}
			return model.Reply{Text: r.Prompt}
		}
		mu.Lock()
		defer mu.Unlock()
		item := next[0]
		next = next[1:]
		if len(next) > 0 {
			close(turn[next[0]])
		}
		return model.Reply{Text: "for " + item}
	}})
	const want = `["for a", "for b", "for c"]`
	run := runScript(w, "order", `return await pipeline(["a", "b", "c"], (item) => agent(item), () => agent("same"))`)
	expectResult(t, run, want)
	run = world.JSON[api.Run](w, "workflows", "resume", run.ID)
	expectResult(t, run, want)
	if run.Stats.Agents.Cached != 6 || len(w.Model.Requests()) != 6 {
		t.Errorf("%+v after %d requests", run.Stats.Agents, len(w.Model.Requests()))
	}
}

const gatedScript = `const before = await agent("before");
const middle = await sh('sh -c \'until [ -e "$HOME/gate" ]; do sleep 0.05; done\' gatekeeper; printf through');
return [before, middle, await agent("after")]`

func TestAKilledControllerCarriesAScriptOn(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: obedient})
	saveScript(w, "survive", gatedScript)
	run := world.JSON[api.Run](w, "workflows", "run", "--detach", "--computer", world.Computer, "survive")
	awaitGatekeeper(t, w)
	crashController(t, w)
	saveScript(w, "survive", `return "an edit waits for a resume"`)
	openGateThere(w)

	run = world.JSON[api.Run](w, "workflows", "attach", run.ID)
	expectResult(t, run, `["You said: before", "through", "You said: after"]`)
	if len(run.Jobs) != 3 || len(w.Model.Requests()) != 2 {
		t.Errorf("%d jobs, and the model was asked %q", len(run.Jobs), prompts(w))
	}
}

func TestALostCallGetsANewAttempt(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	saveScript(w, "lose", gatedScript)
	run := world.JSON[api.Run](w, "workflows", "run", "--detach", "lose")
	awaitGatekeeper(t, w)
	for pid, args := range w.Processes() {
		if strings.Contains(args, " serve ") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	expectPause(t, world.JSON[api.Run](w, "workflows", "attach", run.ID), "lost", 0, "")

	openGateHere(w)
	run = world.JSON[api.Run](w, "workflows", "resume", run.ID)
	expectResult(t, run, `["You said: before", "through", "You said: after"]`)
	cached, lost, again := run.Jobs[0], run.Jobs[1], run.Jobs[2]
	if !cached.Cached || lost.Status != jobs.Lost || again.Attempt != 2 || again.Activity != lost.ID {
		t.Errorf("%+v", run.Jobs)
	}
}

func TestStoppingAScriptEndsItsWholeTree(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	saveScript(w, "inner", gatedScript)
	saveScript(w, "outer", `await agent("first"); return await parallel([() => workflow("inner")])`)
	run := world.JSON[api.Run](w, "workflows", "run", "--detach", "outer")
	awaitGatekeeper(t, w)
	w.OK("workflows", "stop", run.ID)
	rig.Eventually(t, "the scripts and the command to end", func() bool {
		for _, args := range w.Processes() {
			if strings.Contains(args, "__script") {
				return false
			}
		}
		return gatekeepers(w) == 0
	})

	// All of it is stored, and opening the store again changes nothing.
	for range 2 {
		w.OK("controller", "stop")
		run = world.JSON[api.Run](w, "workflows", "show", run.ID)
		if run.Status != api.Cancelled || run.Stats.Agents != (api.Agents{Total: 3, Completed: 2, Cancelled: 1}) ||
			run.Stats.NullBranches != 0 {
			t.Fatalf("the run is %s with %+v", run.Status, run.Stats)
		}
	}
	nested := world.JSON[[]api.Job](w, "jobs", "list", "--type", "nested_workflow_child")
	cancelled := slices.IndexFunc(nested, func(job api.Job) bool { return job.Status == jobs.Cancelled && job.Run == run.ID })
	if len(nested) != 2 || cancelled < 0 {
		t.Fatalf("the nested sessions are %+v", nested)
	}
	expect(t, w.Run("jobs", "logs", "--json", nested[cancelled].ID), 0, `"cancelled"`)
	shown := world.JSON[[]api.Job](w, "jobs", "list")
	if len(shown) != 1 || shown[0].TaskType != api.WorkflowParent || shown[0].Tokens.Total != 220 {
		t.Errorf("the default list is %+v", shown)
	}
	expect(t, w.Run("jobs", "logs", run.ID), 2, "jobs list --run "+run.ID)
	expect(t, w.Run("jobs", "stop", run.ID), 2, "workflows stop "+run.ID)
	children := world.JSON[[]api.Job](w, "jobs", "list", "--type", "workflow_child")
	if len(children) != 1 || children[0].Label != "first" {
		t.Errorf("the workflow's children are %+v", children)
	}
	expect(t, w.Run("workflows", "resume", run.ID), 2, "cancelled")
}
