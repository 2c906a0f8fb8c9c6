package main

import (
	"maps"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// In these two workflows each piece of work leaves a mark that begins with the
// run's tag. The tag also says where the run is held up.
const (
	markedTOML = `schema_version = 1
inputs = {tag = ""}
[[phases]]
name = "main"

[[phases.steps]]
name = "fan"
mode = "parallel"
fan_out = ["a", "b"]
provider = "shell"
prompt = 'sh ~/effects/mark {{.inputs.tag}} fan-{{.item}}'

[[phases.steps]]
name = "ask"
prompt = "{{.inputs.tag}} ask"

[[phases.steps]]
name = "write"
allow_write = true
provider = "shell"
prompt = 'sh ~/effects/mark {{.inputs.tag}} write-$PACKETFLOW_ATTEMPT; echo $PACKETFLOW_ATTEMPT > attempt; printf "\r%s/9" 4 9'
retry = {max = 1}
[phases.steps.verify]
provider = "shell"
model = "sh"
pass_contract = "packetcode-workflow-verdict-v1"
prompt = 'sh ~/effects/mark {{.inputs.tag}} verify-$(cat attempt); grep -q 2 attempt'

[[phases.steps]]
name = "think"
prompt = "{{.inputs.tag}} think"

[[phases.steps]]
name = "last"
provider = "shell"
prompt = 'sh ~/effects/mark {{.inputs.tag}} last; printf done'
`
	markedScript = `const mark = (name, more) => sh("sh ~/effects/mark " + args.tag + " " + name, more);
await parallel(["a", "b"].map((item) => () => mark("fan-" + item)));
await agent(args.tag + " ask", {schema: {type: "object"}, effort: "low", tools: ["read_file"], instructions: "Be brief.", maxTurns: 9});
await mark("write-1 > made", {isolation: "worktree"});
await agent(args.tag + " think");
await mark("last");
return "done"`
	nestingScript = `await sh("sh ~/effects/mark " + args.tag + " outer"); return await workflow("toml", args)`

	// markCommand waits for the gate if its tag ends in "at-" and the mark's name.
	markCommand = `echo "$1 $2" >> ~/effects/log; case $1 in *at-$2) ` + awaitGate + `; esac`
)

var (
	tomlMarks = []string{"fan-a", "fan-b", "ask", "write-1", "verify-1", "write-2", "verify-2", "think", "tool", "thought", "last"}
	// marksOf lists the work of a whole run of each workflow.
	marksOf = map[string][]string{
		"toml":    tomlMarks,
		"script":  {"fan-a", "fan-b", "ask", "write-1", "think", "tool", "thought", "last"},
		"nesting": append([]string{"outer"}, tomlMarks...),
	}
)

// takeover is a world that the release begins with, and this tree's build takes over.
type takeover struct {
	*world.World
	t *testing.T
	// place has the flags that choose the computer, and home is the jobs' HOME there.
	place []string
	home  string
	// runs has each run's id by its tag, which is its workflow's name, a dot and a word.
	runs map[string]string

	mu       sync.Mutex
	mended   bool
	answered []string
}

func newTakeover(t *testing.T, remote bool) *takeover {
	k := &takeover{t: t, runs: map[string]string{}}
	k.World = world.New(t, world.Options{Binary: build.Release(t), NoBox: !remote, Script: k.reply, Config: mayLeaveEffects})
	k.home = k.Home
	if remote {
		k.home, k.place = k.Box.Home, []string{"--computer", world.Computer}
	}
	k.Write(filepath.Join(k.home, "effects", "log"), "")
	k.Write(filepath.Join(k.home, "effects", "mark"), markCommand)
	k.Write(".packetcode/workflows/toml.toml", markedTOML)
	saveScript(k.World, "script", markedScript)
	saveScript(k.World, "nesting", nestingScript)
	return k
}

// reply marks each answer that it gives. Until it is mended, it refuses to
// think for a run that is to pause or to fail.
func (k *takeover) reply(r model.Request) model.Reply {
	k.mu.Lock()
	defer k.mu.Unlock()
	words := strings.Fields(r.Prompt)
	tag, step := words[0], words[1]
	reply := model.Reply{Text: "An answer."}
	switch {
	case slices.Contains(r.Tools, "submit_result"):
		reply.Calls = []model.Call{{Name: "submit_result", Arguments: "{}"}}
	case step != "think":
	case strings.Contains(tag, "paused") && !k.mended:
		return model.Reply{Status: http.StatusPaymentRequired}
	case strings.Contains(tag, "failed") && !k.mended:
		return model.Reply{Status: http.StatusBadRequest}
	case r.Turn == 0:
		reply.Calls = []model.Call{model.Tool("shell", map[string]string{"command": "sh ~/effects/mark " + tag + " tool"})}
	default:
		step = "thought"
	}
	k.answered = append(k.answered, tag+" "+step)
	return reply
}

func (k *takeover) mend() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.mended = true
}

func (k *takeover) run(tag string, flags ...string) api.Run {
	k.t.Helper()
	name, _, _ := strings.Cut(tag, ".")
	return world.JSON[api.Run](k.World, slices.Concat([]string{"workflows", "run", name, "tag=" + tag}, k.place, flags)...)
}

// expectDoneOnce expects a completed run, and that all the runs with its tag
// have together done each piece of work once.
func (k *takeover) expectDoneOnce(tag string, run api.Run) {
	k.t.Helper()
	k.mu.Lock()
	defer k.mu.Unlock()
	var marks []string
	for _, line := range append(strings.Split(readFile(k.t, k.home, "effects", "log"), "\n"), k.answered...) {
		if mark, ok := strings.CutPrefix(line, tag+" "); ok {
			marks = append(marks, mark)
		}
	}
	name, _, _ := strings.Cut(tag, ".")
	once := slices.Equal(slices.Sorted(slices.Values(marks)), slices.Sorted(slices.Values(marksOf[name])))
	if run.Status != api.Completed || string(run.Result) != `"done"` || !once {
		k.t.Errorf("%s is %s with %s after doing %q\nerror: %s", tag, run.Status, run.Result, marks, run.Error)
	}
}

// readings gives all that the commands tell of a run, by command.
func (k *takeover) readings(id string) map[string]gjson.Result {
	k.t.Helper()
	lines := []string{"workflows show " + id, "workflows diff " + id, "jobs list --run " + id}
	for _, job := range world.JSON[api.Run](k.World, "workflows", "show", id).Jobs {
		if job.Role == api.Verifier || job.ModelRequests > 1 {
			lines = append(lines, "jobs show "+job.ID, "jobs logs "+job.ID)
		}
	}
	read := map[string]gjson.Result{}
	for _, line := range lines {
		read[line] = gjson.Parse(k.OK(strings.Fields("--json " + line)...).Stdout)
	}
	return read
}

func TestTheReleasesRunsAreTakenOverWithNothingRepeated(t *testing.T) {
	t.Parallel()
	for name, remote := range map[string]bool{"local": false, world.Computer: true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			takeOver(t, newTakeover(t, remote))
		})
	}
}

func takeOver(t *testing.T, k *takeover) {
	// The release leaves runs in every state. Those that are running wait in a
	// command, a second attempt, a verifier or a model's tool.
	var (
		completed = []string{"toml.completed", "script.completed", "nesting.completed"}
		resumable = []string{"toml.paused", "toml.failed", "script.paused", "nesting.paused"}
		reusable  = []string{"toml.paused-too", "script.paused-too"}
		running   = []string{
			"toml.at-fan-b", "toml.at-write-2", "toml.at-verify-2", "toml.at-tool", "script.at-write-1", "script.at-tool",
			"nesting.at-last",
		}
	)
	for _, tag := range running {
		k.runs[tag] = k.run(tag, "--detach").ID
	}
	const synced = "toml.synced-at-write-2"
	k.runs[synced] = k.run(synced, "--detach", "--sync").ID
	for _, tag := range slices.Concat(completed, resumable, reusable) {
		run := k.run(tag)
		if !strings.Contains(tag, string(run.Status)) {
			t.Fatalf("the release left %s %s: %s", tag, run.Status, run.Error)
		}
		k.runs[tag] = run.ID
	}
	for _, tag := range append(running, synced) {
		_, mark, _ := strings.Cut(tag, "at-")
		rig.Eventually(t, tag+" to wait", func() bool { return strings.Contains(readFile(t, k.home, "effects", "log"), tag+" "+mark) })
	}
	follower := k.Start("workflows", "attach", k.runs[running[0]])
	follower.Expect("fan")
	told := map[string]gjson.Result{}
	for _, tag := range slices.Concat(completed, resumable) {
		maps.Copy(told, k.readings(k.runs[tag]))
	}

	released := world.JSON[api.Controller](k.World, "controller", "status").PID
	if controllerAfterACommand(k.World, build.Packetflow(t)) == released {
		t.Fatal("the release's controller was not replaced")
	}
	for line, was := range told {
		expectKept(t, line+": ", was, gjson.Parse(k.OK(strings.Fields("--json "+line)...).Stdout))
	}
	thinking := world.JSON[api.Run](k.World, "workflows", "show", k.runs["script.at-tool"]).Jobs
	expect(t, k.Run("jobs", "say", thinking[len(thinking)-1].ID, "hurry"), 2, "the agent of an older packetflow")

	k.mend()
	k.Write(filepath.Join(k.home, "gate"), "")
	if got := follower.Wait(); got.Code != 0 || got.Stdout != "done\n" {
		t.Errorf("the release's follower: %v", got)
	}
	for _, tag := range append(running, synced) {
		k.expectDoneOnce(tag, world.JSON[api.Run](k.World, "workflows", "attach", k.runs[tag]))
	}
	for _, tag := range append(resumable, "script.completed", "nesting.completed") {
		k.expectDoneOnce(tag, world.JSON[api.Run](k.World, "workflows", "resume", k.runs[tag]))
	}
	// By now some of the runs have jobs of both builds.
	k.OK("controller", "stop")
	for _, tag := range slices.Concat(completed, resumable, reusable, running) {
		reuse := k.run(tag, "--reuse", k.runs[tag])
		k.expectDoneOnce(tag, reuse)
		k.runs[tag] = reuse.ID
	}
	for _, tag := range slices.Concat(completed, reusable) {
		k.expectDoneOnce(tag, k.run(tag, "--reuse", k.runs[tag]))
	}
}

func TestTheReleaseMakesWayAndStillWorksWhateverItsFileTime(t *testing.T) {
	t.Parallel()
	release := build.Release(t)
	w := world.New(t, world.Options{Binary: release, NoBox: true, Script: obedient})
	touched := useCopy(t, w, release, "")
	touch(t, touched, time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
	released := controllerAfterACommand(w, touched)
	current := controllerAfterACommand(w, build.Packetflow(t))
	if current == released {
		t.Fatal("the release's controller was not replaced")
	}

	touch(t, touched, time.Unix(0, math.MaxInt64))
	if controllerAfterACommand(w, touched) != current {
		t.Fatal("the release replaced a newer controller")
	}
	workflow(w, "change", "allow_write = true\n"+shell("echo new > made.txt")+then("ask")+`prompt = "Hello."`)
	expect(t, w.Run("workflows", "run", "change"), 0, "You said: Hello.")
	expect(t, w.Run("workflows", "diff", "last"), 0, "+new")
	w.OK("workflows", "apply", "last")
	expect(t, w.Run("jobs", "logs", world.JSON[api.Run](w, "workflows", "show", "last").Jobs[1].ID), 0, "You said: Hello.")
	expectPause(t, runScript(w, "mend", `await agent("one"); oops()`), "exception", 2, "oops")
	saveScript(w, "mend", `return await agent("one")`)
	expectResult(t, world.JSON[api.Run](w, "workflows", "resume", "last"), `"You said: one"`)

	// It reads a transcript that has gaps, and events of a kind that it does not know.
	workflow(w, "long", shell(`exec >&2; `+overflow+`; printf '\r1/9'; `+awaitGate+`; printf '\r9/9\n'`))
	w.OK("workflows", "run", "--detach", "long")
	long := awaitDoing(w, "1/9").ID
	openGateHere(w)
	w.OK("workflows", "attach", "last")
	events := gjson.Get(w.OK("jobs", "logs", "--json", long).Stdout, "events")
	last := events.Get("@reverse.0")
	if last.Get("kind").Str != "result" || last.Get("seq").Int() <= events.Get("#").Int() || !events.Get(`#(kind=="live")`).Exists() {
		t.Errorf("the release read %s events, up to %.200s", events.Get("#"), last)
	}
	w.OK("workflows", "prune", "--yes")
	if controllerAfterACommand(w, touched) != current || readFile(t, w.Repo, "made.txt") != "new\n" {
		t.Error("the release did not do its work through the newer controller")
	}
}
