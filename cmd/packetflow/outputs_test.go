package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// readInputs prints each ordinary file of $PACKETFLOW_IN with its text.
const readInputs = `cd "$PACKETFLOW_IN"; find . -type f | LC_ALL=C sort | while read -r f; do echo "${f#./}=$(cat "$f")"; done`

// keepsNotes is obedient, and obeys a follow-up too.
func keepsNotes(r model.Request) model.Reply {
	if last := r.Messages[len(r.Messages)-1]; last.Role == jobs.RoleUser {
		r.Turn, r.Prompt = 0, last.Text
	}
	return obedient(r)
}

func TestOutputs(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: keepsNotes})
	s.play("a sweep", laterStepsReadASweep)
	s.play("failures", outputsOutliveTheirJobs)
	s.play("a model", aModelReachesBothFolders)
	s.play("a script", aScriptPassesOutputsOn)
	s.play("keep", aKeptAttemptHasItsFilesBack)
	s.play("a chain of reuses", pruneSparesWhatWasReusedTwice)
	s.play("an earlier attempt", aFetchNamesTheAttemptThatHasOutputs)
}

func (s scene) expectOutputs(job api.Job, want string) {
	s.t.Helper()
	if got := fmt.Sprint(job.Outputs); got != want {
		s.t.Errorf("%s is %s (%s) with the outputs %s, want %s", job.Label, job.Status, job.Error, got, want)
	}
}

func (s scene) expectText(got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func laterStepsReadASweep(s scene) {
	train := shell(`mkdir -p runs/deep; echo "$PACKETFLOW_ATTEMPT" >runs/deep/ckpt; echo edited >greeting.txt; echo code >new.txt
printf %s {{.item}} >"$PACKETFLOW_OUT/lr"; if [ "$PACKETFLOW_LAST_OUT" ]; then cp "$PACKETFLOW_LAST_OUT/runs/deep/ckpt" runs/was; fi`) + `
mode = "parallel"
fan_out = ["a/b", "x", "x"]
independent = true
allow_write = true
outputs = ["./runs/", "greeting.*"]`
	check := `test -f "$PACKETFLOW_IN/sweep/data" && test ! -e runs/deep/ckpt && grep -q 2 "$PACKETFLOW_IN"/train/*/runs/deep/ckpt`
	workflow(s.World, "sweep", shell(`echo 7 >"$PACKETFLOW_OUT/data"; ls -A "$PACKETFLOW_IN"`)+
		then("train")+train+judgedBy("shell", "sh", check, 1)+
		then("quiet")+shell("true")+
		then("compare")+shell(`touch "$PACKETFLOW_IN/new" || echo x >>"$PACKETFLOW_IN/sweep/data" || echo read-only; `+readInputs))
	run := s.handOff("sweep")
	s.expectStatus(run, api.Completed)
	want := "read-only\nsweep/data=7\n"
	for _, item := range [][2]string{{"a%2Fb", "a/b"}, {"x-2", "x"}, {"x", "x"}} {
		for _, file := range []string{"greeting.txt=edited", "lr=" + item[1], "runs/deep/ckpt=2", "runs/was=1"} {
			want += "train/" + item[0] + "/" + file + "\n"
		}
	}
	s.expectText(run.Jobs[len(run.Jobs)-1].Summary, want)
	trained := run.Jobs[1]
	s.expectOutputs(trained, "[{greeting.txt 7} {lr 3} {runs/deep/ckpt 2}]")
	if !strings.Contains(trained.DiffStat, "new.txt") || !strings.Contains(trained.DiffStat, "1 file changed") {
		s.t.Errorf("the change should be new.txt alone:\n%s", trained.DiffStat)
	}
	expect(s.t, s.Run("workflows", "show", run.ID), 0, "13 outputs")
	expect(s.t, s.Run("jobs", "show", trained.ID), 0, "Outputs", "runs/deep/ckpt")

	reused := world.JSON[api.Run](s.World, onBox("sweep", "--reuse", run.ID)...)
	expectAllCached(s.t, reused)
	to := s.t.TempDir()
	s.OK("workflows", "fetch", reused.ID, "--to", to)
	expectFile(s.t, filepath.Join(to, "train", "a%2Fb", "runs", "deep", "ckpt"), "2\n")

	// The first attempts were not fetched.
	var kept, removed int
	for _, left := range world.JSON[[]jobs.Leftover](s.World, "workflows", "prune", run.ID, "--yes") {
		if left.Kind == jobs.LeftoverOutputs && left.Removed {
			removed++
		} else if left.Kind == jobs.LeftoverOutputs && strings.Contains(left.Kept, "nobody has fetched") {
			kept++
		}
	}
	s.expectText(fmt.Sprint(removed, " removed, ", kept, " kept"), "4 removed, 3 kept")
	for _, want := range []int{1, 0} {
		if left, _ := filepath.Glob(filepath.Join(s.Box.Home, ".packetflow", "agent", "outputs", "wf_*")); len(left) != want {
			s.t.Errorf("the runs with outputs are %s, want %d", left, want)
		}
		s.OK("workflows", "prune", run.ID, "--yes", "--force")
	}
	workflow(s.World, "sweep", shell(`echo 7 >"$PACKETFLOW_OUT/data"; ls -A "$PACKETFLOW_IN"`))
	if again := world.JSON[api.Run](s.World, onBox("sweep", "--reuse", reused.ID)...); again.Jobs[0].Cached {
		s.t.Error("a job was reused whose outputs were pruned")
	}
}

func outputsOutliveTheirJobs(s scene) {
	// Each attempt goes on from the last one's checkpoint, and ends in another way.
	train := shell(`n=$(($(cat "$PACKETFLOW_LAST_OUT/ckpt" || echo 0) + 1)); echo $n >ckpt; echo half >half.txt
case $n in 1) exit 1;; 2|3) `+awaitGate+`;; esac`) + "\nallow_write = true\noutputs = ['ckpt']"
	workflow(s.World, "long", train+then("use")+shell(readInputs))
	run := world.JSON[api.Run](s.World, onBox("long")...)
	for _, end := range []func(){
		func() { s.OK("jobs", "stop", s.run("show", run.ID).Jobs[1].ID) },
		func() { crashAgentThere(s.t, s.World) },
	} {
		resumed := s.Start("workflows", "resume", run.ID)
		awaitGatekeeper(s.t, s.World)
		end()
		resumed.Wait()
	}
	run = s.run("resume", run.ID)
	expectResult(s.t, run, `"long/ckpt=4\n"`)
	for i, status := range []jobs.Status{jobs.Failed, jobs.Cancelled, jobs.Lost} {
		s.expectText(string(run.Jobs[i].Status), string(status))
		s.expectOutputs(run.Jobs[i], "[{ckpt 2}]")
	}
	lost := s.OK("workflows", "diff", run.ID, "--job", run.Jobs[2].ID).Stdout
	if !strings.Contains(lost, "half") || strings.Contains(lost, "ckpt") {
		s.t.Errorf("the lost job's change should be half.txt alone:\n%s", lost)
	}

	// A step that reads outputs runs again when another job has made them.
	workflow(s.World, "long", shell(`echo new >"$PACKETFLOW_OUT/ckpt"`)+then("use")+shell(readInputs))
	expectResult(s.t, s.run("resume", run.ID), `"long/ckpt=new\n"`)
}

func aModelReachesBothFolders(s scene) {
	workflow(s.World, "notes", shell(`echo 0.25 >"$PACKETFLOW_OUT/loss"`)+then("report")+`prompt = '''
call write_file {"path": "$PACKETFLOW_OUT/a/report.md", "content": "best"}
call write_file {"path": "$PACKETFLOW_IN/notes/loss", "content": "0"}
call write_file {"path": "greeting.txt", "content": "no"}
call glob {"pattern": "$PACKETFLOW_IN/**"}
call read_file {"path": "${PACKETFLOW_IN}/notes/loss"}
'''`)
	run := world.JSON[api.Run](s.World, onBox("notes")...)
	s.expectOutputs(run.Jobs[1], "[{a/report.md 4}]")
	mentionsAll(s.t, run.Jobs[1].Summary, "read-only", "/notes/loss\n", "1\t0.25")
	asked := s.Model.Requests()[0]
	mentionsAll(s.t, asked.System, "$PACKETFLOW_OUT", "$PACKETFLOW_IN")
	if !slices.Contains(asked.Tools, jobs.ToolWriteFile) {
		s.t.Errorf("the model was offered only %s", asked.Tools)
	}

	next := s.run("continue", run.ID, "--job", run.Jobs[1].ID,
		`call shell {"command": "cat $PACKETFLOW_IN/notes/loss >>$PACKETFLOW_OUT/a/report.md; cat $PACKETFLOW_LAST_OUT/a/*"}`)
	s.expectOutputs(next.Jobs[0], "[{a/report.md 9}]")
	if text := next.Jobs[0].Summary; !strings.Contains(text, "best") || strings.Contains(text, "0.25") {
		s.t.Errorf("the earlier job's outputs should be as it left them: %s", text)
	}
}

func aScriptPassesOutputsOn(s scene) {
	workflow(s.World, "inner", shell(`echo in >"$PACKETFLOW_OUT/f"`)+then("next")+shell(readInputs))
	saveScript(s.World, "passes", fmt.Sprintf(`
const a = await sh('echo 1 >"$PACKETFLOW_OUT/f"', {label: 'train', detail: true})
const b = await sh('echo 2 >f; echo code >g', {label: 'train', detail: true, isolation: 'worktree', outputs: ['f']})
const read = %q
return [a.outputs, b.change.files, await sh('cat g; ' + read, {from: [a, b]}), await sh(read, {from: a}), await sh(read),
  (await verify('test -f "$PACKETFLOW_IN/train/f"', {from: a})).passed, await workflow('inner'), await workflow('inner')]`, readInputs))
	run := world.JSON[api.Run](s.World, onBox("passes")...)
	expectResult(s.t, run,
		`[[{"path": "f", "size": 2}], ["g"], "code\ntrain-2/f=2\ntrain/f=1\n", "train/f=1\n", "", true, "inner/f=in\n", "inner/f=in\n"]`)
	to := s.t.TempDir()
	s.OK("workflows", "fetch", run.ID, "--to", to)
	for _, name := range []string{"train/f", "train-2/f", "inner/inner/f", "inner-2/inner/f"} {
		if _, err := os.Stat(filepath.Join(to, name)); err != nil {
			s.t.Error(err)
		}
	}
	expectPause(s.t, runScript(s.World, "reader", `await sh('true', {outputs: ['f']})`), "invalid_call", 1, "cannot write")
}

func aKeptAttemptHasItsFilesBack(s scene) {
	kept := shell(`echo a >>log; echo b >>"$PACKETFLOW_OUT/own"`) + "\nallow_write = true\noutputs = ['log']" +
		judgedBy("shell", "sh", `test "$PACKETFLOW_ATTEMPT" = 2`, 1) + "keep = true"
	slow := shell(`cp -r "$PACKETFLOW_IN/." "$PACKETFLOW_OUT"; echo $((6 * 7)) copied; sleep 600`)
	var run api.Run
	withShortestLimit(s.t, func(limit string) bool {
		workflow(s.World, "kept", kept+then("slow")+slow+"\ntimeout = '"+limit+"'")
		run = world.JSON[api.Run](s.World, onBox("kept", "--shared-worktree")...)
		return strings.Contains(s.OK("jobs", "logs", run.Jobs[4].ID).Stdout, "42 copied")
	})
	s.expectOutputs(run.Jobs[0], "[{log 2} {own 2}]")
	s.expectOutputs(run.Jobs[2], "[{log 4} {own 4}]")
	s.expectOutputs(run.Jobs[4], "[{kept/log 4} {kept/own 4}]")
	if run.Failure.Kind != string(jobs.CodeTimeout) || run.Change.Commit != run.Change.Base {
		s.t.Errorf("the run should time out with no change: %+v, %+v", run.Failure, run.Change)
	}
}

func pruneSparesWhatWasReusedTwice(s scene) {
	train := shell(`echo 1 >"$PACKETFLOW_OUT/ckpt"`)
	workflow(s.World, "chain", train)
	first := world.JSON[api.Run](s.World, onBox("chain", "--sync")...)
	expect(s.t, s.Run("workflows", "prune", first.ID, "--yes"), 0, "removed", "nobody has fetched")
	second := world.JSON[api.Run](s.World, onBox("chain", "--sync", "--reuse", first.ID)...)
	expectAllCached(s.t, second)
	s.OK("workflows", "fetch", second.ID, "--to", s.t.TempDir())

	workflow(s.World, "chain", train+then("wait")+shell(awaitGate)+then("use")+shell(readInputs))
	third := s.atTheGate("chain", "--reuse", second.ID)
	s.OK("workflows", "prune", first.ID, "--yes")
	s.OK("workflows", "fetch", first.ID, "--to", s.t.TempDir())
	s.openGate()
	expectResult(s.t, s.run("attach", third), `"chain/ckpt=1\n"`)
}

func aFetchNamesTheAttemptThatHasOutputs(s scene) {
	workflow(s.World, "once", shell(`test "$PACKETFLOW_LAST_OUT" || echo 1 >"$PACKETFLOW_OUT/ckpt"; exit 1`))
	id := world.JSON[api.Run](s.World, onBox("once")...).ID
	first := s.run("resume", id).Jobs[0].ID
	expect(s.t, s.Run("workflows", "fetch", id), 2, "workflows fetch "+id+" --job "+first)
	expect(s.t, s.Run("workflows", "fetch", id, "--job", first, "--to", s.t.TempDir()), 0, "Fetched 1 file")
}
