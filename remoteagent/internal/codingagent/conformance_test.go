package codingagent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

// TestConformance puts every driver of a model through the same jobs. opencode
// takes seconds to start, so each job checks as much as it can.
func TestConformance(t *testing.T) {
	if !agents.Isolate(t) {
		return
	}
	type test struct {
		name string
		run  func(*trial)
	}
	all := []test{
		{"review", review}, {"change with a schema", change}, {"turn cap", turnCap}, {"cancel", cancel}, {"timeout", timeout},
		{"refused login", refusedLogin}, {"check", check}, {"remarks", remarks},
	}
	// These need more than the Agent Client Protocol offers, or many starts.
	most := []test{
		{"fan-out", fanOut}, {"conversation", conversation}, {"no network", noNetwork}, {"no tools", noTools},
		{"schema never met", schemaNeverMet}, {"cut off", cutOff}, {"a remark and a schema", remarkAndSchema},
		{"stops short", stopsShort},
	}
	for driver, more := range map[jobs.Driver][]test{
		jobs.DriverModel: append(slices.Clip(most), test{"spent quota", spentQuota}),
		jobs.DriverClaude: append(slices.Clip(most), test{"own tools", claudeEdits}, test{"broken replies", claudeRecovers},
			test{"renewed login", claudeRenews}, test{"logged out", loggedOut}, test{"goes on", goesOn}, test{"a long remark", longRemark}),
		jobs.DriverCodex: append(slices.Clip(most), test{"code mode", codexCodeMode}, test{"logged out", loggedOut},
			test{"goes on", goesOn}),
		jobs.DriverACP: {{"refusals", acpRefusals}, {"goes on", goesOn}},
	} {
		t.Run(string(driver), func(t *testing.T) {
			t.Parallel()
			c := newComputer(t, driver)
			for _, test := range slices.Concat(more, all) {
				t.Run(test.name, func(t *testing.T) { test.run(c.trial(t)) })
			}
		})
	}
}

func review(t *trial) {
	t.spec.Instructions, t.spec.Model.Effort = "THE-INSTRUCTIONS", "high"
	t.spec.History = []jobs.Message{{Role: jobs.RoleUser, Text: "THE-QUESTION"}, {Role: jobs.RoleAssistant, Text: "THE-ANSWER"}}
	t.run(
		func(r model.Request) model.Reply {
			return model.Reply{Text: "Looking.", Calls: []model.Call{agents.Shell(r, "git diff"), agents.Shell(r, "env")}}
		},
		runs("echo x > a.txt || touch b.txt || rm a.txt || git add a.txt || touch ~/c.txt || exit 7"),
		says("Fine, café."))
	t.ends(jobs.Completed, "")
	t.equal("summary", t.result.Summary, "Fine, café.")
	t.equal("a.txt", t.file("a.txt"), "new\n")

	first := t.request(1)
	t.has("the request", string(first.Body),
		"/THE-PROMPT --help", "THE-INSTRUCTIONS", "THE-GUIDE", "THE-QUESTION", "THE-ANSWER", "read-only")
	t.equal("model and effort", first.Model+" "+first.Effort, "other high")
	results := fmt.Sprint(t.request(2).Results)
	t.has("the results", results, "-old", "+new", "HOME=")
	t.equal("a provider's key is visible", strings.Contains(results, providerKey) || strings.Contains(results, "BOX_KEY"), false)

	t.equal("commands", len(t.result.Commands), 3)
	if !t.Failed() {
		last := t.result.Commands[2]
		t.has("the last command", last.Text+last.Tail, "touch b.txt", "Read-only file system")
		t.equal("its exit code", last.Exit, 7)
	}
	var drafts string
	for _, e := range t.events {
		if e.Kind == jobs.EventDraft {
			drafts += e.Text
		}
	}
	t.equal("drafts", drafts, "Looking.Fine, café.")
	shape, want := "user assistant tool tool assistant tool! assistant", jobs.Usage{Requests: 3, Input: 300, Output: 30}
	if t.driver == jobs.DriverACP { // it does not mark replies, and opencode reports only its last request
		shape, want = "user assistant tool assistant tool assistant tool! assistant", jobs.Usage{Requests: 3, Input: 100, Output: 10}
	}
	t.equal("conversation", t.shape(), shape)
	t.equal("usage", t.usage(), want)
}

func (t *trial) submits(value string) step {
	if t.driver == jobs.DriverACP {
		return says(value)
	}
	return calls(jobs.ToolSubmitResult, json.RawMessage(`{"result":`+value+`}`))
}

func change(t *trial) {
	t.spec.Workspace.Mode = jobs.ModeWorktree
	t.spec.Schema = []byte(`{"type":"array","items":{"type":"string","description":"THE-SCHEMA"}}`)
	t.run(runs(fmt.Sprintf("echo fixed > b.txt; git add b.txt; git mv -f b.txt a.txt; echo x > '%s/a.txt'", t.root)),
		says("Done."), t.submits(`["bad"]`), t.submits(`["good"]`))
	t.ends(jobs.Completed, "")
	t.equal("value", string(t.result.Value), `["good"]`)
	t.has("the first request", string(t.request(1).Body), "THE-SCHEMA")
	t.has("the last request", string(t.request(4).Body), "THE-VERDICT")
	t.equal("requests", len(t.requests), 4)
	t.has("the change", t.result.Change.Preview, "-new", "+fixed")
	t.equal("the root's a.txt", t.file("a.txt"), "new\n")
}

func schemaNeverMet(t *trial) {
	t.spec.Schema = []byte(`{"type":"array"}`)
	t.run(t.submits(`["bad"]`))
	t.ends(jobs.Failed, jobs.CodeFailed)
	t.equal("tries", len(t.questions), jobs.SchemaTries)
	t.has("the summary", t.result.Summary, `["bad"]`)
}

func turnCap(t *trial) {
	t.spec.MaxTurns = 2
	t.run(runs("sleep 0.3"), runs("echo 2"), says("too late"))
	t.ends(jobs.Failed, jobs.CodeFailed)
	t.has("the error", t.result.Error.Message, "2 turns")
	if t.driver == jobs.DriverACP {
		t.equal("conversation", t.shape(), "user assistant tool assistant tool")
		t.has("the first request", string(t.request(1).Body), "THE TASK IS UNFINISHED")
		return
	}
	t.has("the conversation", t.shape(), "user assistant tool user assistant tool")
	t.has("the last turn", string(t.request(2).Body), "You have 1 turn left")
}

func stopsShort(t *trial) {
	t.spec.MaxTurns, t.spec.Schema = 3, []byte(`{"type":"array"}`)
	t.run(runs("sleep 0.3"), says("Half is done.\n\n**THE TASK IS UNFINISHED**"))
	t.ends(jobs.Failed, jobs.CodeFailed)
	t.has("the warning", string(t.request(2).Body), "You have 2 turns left", "`THE TASK IS UNFINISHED`")
	t.has("the result", t.result.Error.Message+t.result.Summary, "could not finish", "Half is done.")
}

func cancel(t *trial) {
	t.spec.Workspace.Mode = jobs.ModeCheckout
	pid := make(chan int, 1)
	go func() {
		for t.Context().Err() == nil {
			var n int
			if _, err := fmt.Sscanf(t.file("pid"), "%d\n", &n); err == nil {
				pid <- n
				_ = t.Cancel(t.Context(), t.spec.ID) // a failure shows in the job's status
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
	t.run(runs(`setsid -w sh -c 'echo $$ > pid; exec sleep 600'`))
	t.ends(jobs.Cancelled, jobs.CodeCancelled)
	t.equal("signalling the command", syscall.Kill(<-pid, 0), syscall.ESRCH)
}

func timeout(t *trial) {
	t.spec.Timeout = time.Second
	t.run(func(model.Request) model.Reply { return model.Reply{Text: "Hm", Stall: true} })
	t.ends(jobs.Failed, jobs.CodeTimeout)
}

func refusedLogin(t *trial) {
	t.run(func(model.Request) model.Reply { return model.Reply{Status: http.StatusUnauthorized} })
	t.ends(jobs.Failed, jobs.CodeAuth)
}

// quotaSpent is a step.
func (t *trial) quotaSpent(model.Request) model.Reply {
	reply := map[jobs.Driver]model.Reply{
		jobs.DriverClaude: {Status: http.StatusTooManyRequests, Text: "This request would exceed your account's rate limit"},
		jobs.DriverCodex:  {Status: http.StatusTooManyRequests, Body: `{"error":{"type":"usage_limit_reached","plan_type":"plus"}}`},
	}[t.driver]
	if reply.Status == 0 {
		reply = model.Reply{Status: http.StatusPaymentRequired, Text: "Insufficient credits"}
	}
	return reply
}

func spentQuota(t *trial) {
	t.run(t.quotaSpent)
	t.ends(jobs.Failed, jobs.CodeQuota)
}

func cutOff(t *trial) {
	t.run(func(model.Request) model.Reply { return model.Reply{Text: "The answer is", CutOff: true} })
	t.ends(jobs.Failed, jobs.CodeFailed)
}

// fanOut has jobs share the agent's state folder, which is still new.
func fanOut(t *trial) {
	var trials []*trial
	for range 4 {
		trials = append(trials, t.trial(t.T))
	}
	var running sync.WaitGroup
	for _, job := range trials {
		running.Go(func() { job.run(says("Done.")) })
	}
	running.Wait()
	for _, job := range trials {
		job.ends(jobs.Completed, "")
	}
}

func (t *trial) inspect(m jobs.Model) *jobs.Error {
	t.Helper()
	report, err := t.Inspect(t.Context(), jobs.Query{Env: t.spec.Env, Models: []jobs.ModelCheck{{Driver: t.driver, Model: m}}})
	must(t.T, err)
	return report.Models[0]
}

func check(t *trial) {
	t.equal("the check", t.inspect(t.model), (*jobs.Error)(nil))
	if t.driver == jobs.DriverModel {
		return
	}
	t.spec.Model.Command = []string{"no-such-agent"}
	t.has("the check", fmt.Sprint(t.inspect(t.spec.Model)), "no-such-agent is not installed")
	t.spec.Model.Command = []string{"sh", "-c", "echo a banner; echo broken >&2; exit 3"}
	t.has("the check", fmt.Sprint(t.inspect(t.spec.Model)), "broken")
	t.run(says("unused"))
	t.ends(jobs.Failed, jobs.CodeFailed)
	t.has("the error", t.result.Error.Message, "exit code 3", "broken")
}

// loggedOut has providers' keys in its environment, and they must not count.
func loggedOut(t *trial) {
	t.spec.Env.Set = []string{"HOME=" + t.TempDir()}
	err := t.inspect(t.model)
	if err == nil || err.Code != jobs.CodeAuth || !strings.Contains(err.Message, "login` there (jobs never see") {
		t.Errorf("the check gave %#v", err)
	}
	t.run(says("unused"))
	t.ends(jobs.Failed, jobs.CodeAuth)
}
