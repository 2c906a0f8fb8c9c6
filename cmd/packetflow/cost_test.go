package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// atADollar prices a model so that each reply of the spender costs $1: a quarter for each kind of token.
func atADollar(name string) string {
	return fmt.Sprintf("\n[prices.%q]\ninput = 250\noutput = 2500\ncache_read = 25\ncache_write = 125\n", name)
}

// spender writes a file in each of five replies, and answers in the sixth.
func spender(r model.Request) model.Reply {
	reply := model.Reply{Text: "done", Usage: jobs.Usage{Input: 13_000, Output: 100, CacheRead: 10_000, CacheWrite: 2000}}
	if r.Turn < 5 {
		reply.Calls = []model.Call{model.Tool("write_file", map[string]string{"path": fmt.Sprint("part", r.Turn), "content": "x\n"})}
	}
	return reply
}

// fromTheComputer is the provider box, by which the computer itself calls a server.
func fromTheComputer(server *model.Server) string {
	return fmt.Sprintf("\n[providers.box]\napi = \"openai-responses\"\nfrom = \"computer\"\nbase_url = %q\n", server.URL) +
		atADollar("box/m")
}

func expectCost(t *testing.T, run api.Run, status api.RunStatus, dollars float64) {
	t.Helper()
	want := api.Cost{CostUSD: api.USD{Amount: dollars, Known: true}}
	if run.Status != status || run.Stats.Cost != want || run.Cost != want {
		t.Fatalf("the run is %s (%s) at %+v, want %s at $%v", run.Status, run.Error, run.Stats.Cost, status, dollars)
	}
}

// raisingTheCap is the command that a run suggests when it has reached its cap.
func raisingTheCap(t *testing.T, run api.Run) []string {
	t.Helper()
	if run.Failure == nil || run.Failure.Kind != "max_cost" {
		t.Fatalf("the run is not at its cap: %+v", run.Failure)
	}
	return suggested(t, string(run.Error), "workflows resume")
}

func TestARunStopsAtTheRequestThatReachesItsCapAndGoesOnWithAHigherOne(t *testing.T) {
	t.Parallel()
	boxModel := model.Start(spender)
	t.Cleanup(boxModel.Close)
	w := world.New(t, world.Options{NoBox: true, Script: spender, Config: atADollar("scripted/model") + fromTheComputer(boxModel)})
	workflow(w, "spend", "prompt = \"Write.\"\nallow_write = true"+then("check")+shell("true"))
	for name, server := range map[string]*model.Server{"scripted/model": w.Model, "box/m": boxModel} {
		run := world.JSON[api.Run](w, "workflows", "run", "spend", "--model", name, "--max-cost", "2.50")
		expectCost(t, run, api.Paused, 3)
		again := world.JSON[api.Run](w, "workflows", "resume", run.ID)
		expectCost(t, again, api.Paused, 3)
		expectCost(t, world.JSON[api.Run](w, "workflows", "resume", run.ID, "--max-cost", "4"), api.Paused, 4)
		if n := len(server.Requests()); n != 4 {
			t.Fatalf("%s: %d requests for $4", name, n)
		}
		// The last request reaches the cap of $6, which keeps no command from running.
		run = world.JSON[api.Run](w, raisingTheCap(t, run)...)
		expectCost(t, run, api.Completed, 6)
		if asked := server.Requests(); len(asked) != 6 || asked[5].Turn != 5 {
			t.Errorf("%s: the conversation did not go on: %d requests", name, len(asked))
		}
		expect(t, w.Run("workflows", "diff", run.ID), 0, "part0", "part3", "part4")
	}

	first := world.JSON[[]api.Job](w, "jobs", "list", "--run", "last")
	if !slices.ContainsFunc(first, func(job api.Job) bool { return job.Model == "shell/sh" && job.CostUSD == api.USD{Known: true} }) {
		t.Errorf("no command costs nothing: %+v", first)
	}
	// A nested workflow spends its caller's money, and its pause cannot be caught.
	nested := runScript(w, "outer", `await workflow("spend"); try { await workflow("spend") } catch {}`, "--max-cost", "8")
	expectCost(t, nested, api.Paused, 8)
	expectCost(t, world.JSON[api.Run](w, raisingTheCap(t, nested)...), api.Completed, 12)

	// What was spent stays so when the price changes.
	w.Write(w.State+"/config.toml", strings.ReplaceAll(readFile(t, w.State, "config.toml"), "input = 250", "input = 9"))
	expect(t, w.Run("workflows", "runs"), 0, "COST", "$6.00")
	expect(t, w.Run("workflows", "show", first[0].Run), 0, "$6.00 of $6.00", "$3.00")
	expect(t, w.Run("jobs", "list", "--run", first[0].Run), 0, "$3.00", "$0.00")
}

func TestJobsSideBySideShareACapThroughARestart(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	all.Add(4)
	restarted := make(chan struct{})
	script := func(r model.Request) model.Reply {
		if strings.HasPrefix(r.Prompt, "Review this for security") {
			return callsTool("subagent", map[string]string{"prompt": "look"})
		}
		if strings.HasPrefix(r.Prompt, "Review this") {
			return model.Reply{Status: 400, Text: "no"}
		}
		if r.Turn == 0 && r.Prompt == "work" { // so the allowances must let all four begin
			all.Done()
			all.Wait()
		}
		if r.Turn == 1 {
			select {
			case <-restarted:
			case <-r.Context.Done():
			}
		}
		return spender(r)
	}
	boxModel := model.Start(script)
	t.Cleanup(boxModel.Close)
	w := world.New(t, world.Options{
		NoBox: true, Config: "default_model = \"box/m\"\n[limits]\nmax_cost = 14\n" + fromTheComputer(boxModel),
	})
	workflow(w, "fan", "mode = \"parallel\"\nfan_out = [\"a\", \"b\", \"c\", \"d\"]\nprompt = \"work\"")
	w.OK("workflows", "run", "--detach", "fan")
	rig.Eventually(t, "the second requests", func() bool { return len(boxModel.Requests()) == 8 })
	crashController(t, w)
	close(restarted)
	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	spent := len(boxModel.Requests())
	expectCost(t, run, api.Paused, float64(spent))
	if spent < 14 || spent >= 14+4 {
		t.Errorf("four jobs spent $%d under a cap of $14", spent)
	}
	expectCost(t, world.JSON[api.Run](w, raisingTheCap(t, run)...), api.Completed, 24)

	// A subagent may spend what its parent was allowed, and its pause is no failure of the parent's.
	run = world.JSON[api.Run](w, "workflows", "run", "review-changes", "target=it", "--max-cost", "5")
	expectCost(t, run, api.Paused, 5.05)
	if run.Failure.Kind != "max_cost" {
		t.Errorf("the run paused for %+v", run.Failure)
	}
}

func TestAnUnknownPriceIsNeverZeroAndCannotBeCapped(t *testing.T) {
	t.Parallel()
	const stream = `data: {"choices":[{"delta":{"content":"done"},"finish_reason":"stop"}]%s}` + "\n\ndata: [DONE]\n\n"
	w := world.New(t, world.Options{NoBox: true, Config: atADollar("scripted/priced"), Script: func(r model.Request) model.Reply {
		switch r.Prompt {
		case "stated":
			return model.Reply{Status: 200, Body: fmt.Sprintf(stream, `,"usage":{"prompt_tokens":9,"completion_tokens":1,"cost":0.0125}`)}
		case "silent":
			return model.Reply{Status: 200, Body: fmt.Sprintf(stream, "")}
		}
		return model.Reply{Text: "done", Usage: spender(r).Usage}
	}})
	workflow(w, "ask", `prompt = "Ask."`)
	shown := w.OK("--json", "workflows", "run", "ask").Stdout
	if got := gjson.Get(shown, "[cost_usd,stats.cost_usd,jobs.0.cost_usd]").Raw; got != "[null,null,null]" {
		t.Errorf("the costs are %s", got)
	}
	expect(t, w.Run("workflows", "show", "last"), 0, "cost unknown")
	expect(t, w.Run("workflows", "run", "ask", "--max-cost", "5"), 2, `[prices."scripted/model"]`)
	for _, bad := range []string{"-1", "NaN", "Inf", "$5", "5,00", "", "five", "1e99"} {
		expect(t, w.Run("workflows", "run", "ask", "--max-cost="+bad), 2, "give dollars")
	}

	saveScript(w, "two", `await agent("one", {model: "scripted/priced"}); try { await agent("two") } catch {}`)
	run := world.JSON[api.Run](w, "workflows", "run", "two", "--max-cost", "5")
	expectCost(t, run, api.Paused, 1)
	mentionsAll(t, string(run.Error), `[prices."scripted/model"]`)
	if n := len(w.Model.Requests()); n != 2 {
		t.Errorf("%d requests, so one had no price", n)
	}
	priced := world.JSON[api.Run](w, "workflows", "run", "ask", "--model", "scripted/priced")
	expectCost(t, world.JSON[api.Run](w, "workflows", "run", "ask", "--model", "scripted/priced", "--reuse", priced.ID), api.Completed, 0)
	expectCost(t, world.JSON[api.Run](w, "workflows", "continue", priced.ID, "--max-cost", "0.5", "More."), api.Completed, 1)

	workflow(w, "stated", `prompt = "stated"`)
	expectCost(t, world.JSON[api.Run](w, "workflows", "run", "stated"), api.Completed, 0.0125)
	workflow(w, "silent", `prompt = "silent"`+then("next")+`prompt = "Ask."`)
	run = world.JSON[api.Run](w, "workflows", "run", "silent", "--model", "scripted/priced", "--max-cost", "5")
	if run.Status != api.Paused || run.CostUSD.Known || !slices.Contains(raisingTheCap(t, run), "0") {
		t.Errorf("with no usage the run is %s at %+v: %s", run.Status, run.Cost, run.Error)
	}
}

func aHandedOffRunKeepsItsCap(s scene) {
	s.configure(atADollar("scripted/model"))
	workflow(s.World, "reads", "prompt = '''\ncall read_file {\"path\": \"greeting.txt\"}\n'''")
	const each = 0.05 // 100 tokens in and 10 out
	run := s.handOff("reads", "--send-key", "--max-cost", "0.05")
	expectCost(s.t, run, api.Paused, each)
	if got := s.expectNotices(run.ID, "paused").Get("run.[failure_kind,cost_usd]").Raw; got != `["max_cost",0.05]` {
		s.t.Errorf("the notice has %s", got)
	}
	expectCost(s.t, world.JSON[api.Run](s.World, raisingTheCap(s.t, run)...), api.Completed, 2*each)
	expect(s.t, s.Run("workflows", "runs", "--limit", "1"), 0, "$0.10")
}

func TestClaudeCodesCostIsAnEstimateAndItStopsAtTheCap(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w, server := claudeOnly(t, func(r model.Request) model.Reply {
		reply := model.Reply{Text: "done", Usage: jobs.Usage{Input: 10_000, Output: 1000}}
		if r.Turn == 0 {
			reply.Calls = []model.Call{agents.Shell(r, "true")}
		} else if !strings.Contains(string(r.Body), "has now been resumed") {
			<-r.Context.Done()
		}
		return reply
	})
	workflow(w, "ask", `prompt = "Look."`)
	run := world.JSON[api.Run](w, "workflows", "run", "ask", "--model", "claude/claude-sonnet-4-6", "--max-cost", "0.01")
	first := run.CostUSD.Amount
	if run.Status != api.Paused || first == 0 || !run.CostEstimated {
		t.Fatalf("the run is %s (%s) at %+v", run.Status, run.Error, run.Cost)
	}
	run = world.JSON[api.Run](w, raisingTheCap(t, run)...)
	if run.Status != api.Completed || run.CostUSD.Amount != 2*first || !run.CostEstimated {
		t.Errorf("the run is %s (%s) at %+v after %d requests at $%v", run.Status, run.Error, run.Cost, len(server.Requests()), first)
	}
	// Claude's session knows what it has cost before, which a follow-up must not count again.
	if next := world.JSON[api.Run](w, "workflows", "continue", run.ID, "More."); next.CostUSD.Amount != first {
		t.Errorf("the follow-up is %s at %+v, want $%v", next.Status, next.Cost, first)
	}

	// Its requests cannot be counted with a model that is newer than the list.
	run = world.JSON[api.Run](w, "workflows", "run", "ask", "--model", "claude/claude-sonnet-9", "--max-cost", "5")
	if run.Status != api.Paused || run.CostUSD.Known || !strings.Contains(string(run.Error), `[prices."claude/claude-sonnet-9"]`) {
		t.Errorf("with an unlisted model the run is %s (%s) at %+v", run.Status, run.Error, run.Cost)
	}
}

func TestCodexIsPricedByTheModelThatItChose(t *testing.T) {
	t.Parallel()
	if !agents.Isolate(t) {
		return
	}
	w, server := claudeOnly(t, func(model.Request) model.Reply { return model.Reply{Text: "done"} })
	agents.Install(t, w.Home, server, agents.Codex)
	workflow(w, "ask", `prompt = "Look."`)
	w.OK("workflows", "run", "ask", "--model", "codex")
	w.Write(w.State+"/config.toml", atADollar("codex/"+server.Requests()[0].Model))
	run := world.JSON[api.Run](w, "workflows", "run", "ask", "--model", "codex")
	if run.Status != api.Completed || run.CostUSD.Amount != 0.05 || !run.CostEstimated {
		t.Errorf("the run is %s (%s) at %+v", run.Status, run.Error, run.Cost)
	}
}
