package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// train is a write step that leaves a mark each time that it runs.
var train = shell("echo once >> ~/effects/log; echo weights > model.txt") + "\nallow_write = true"

// halfDone writes a draft and gives up. Resumed, it reports on its files.
func halfDone(r model.Request) model.Reply {
	switch {
	case len(r.Results) > 0 && strings.Contains(r.Results[0].Text, "report:"):
		return model.Reply{Text: r.Results[0].Text}
	case strings.Contains(string(r.Body), "It has now been resumed"):
		report := "echo report: $(cat draft.txt eval.sh; git status --short); echo more >> draft.txt"
		return callsShell(report)
	case r.Turn == 0:
		return callsTool("write_file", map[string]string{"path": "draft.txt", "content": "draft\n"})
	}
	return model.Reply{Status: 400, Text: "the service is unwell"}
}

func TestFixItAndGoOn(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: halfDone, Config: mayLeaveEffects})
	play := func(name string, act func(s scene)) {
		s.play(name, func(s scene) {
			s.Git(s.Repo, "clean", "-fdq")
			s.Write("eval.sh", "typo\n")
			act(s)
		})
	}
	play("a sweep", func(s scene) { theLastStepIsCorrected(s, "--sync") })
	play("handed off", func(s scene) { theLastStepIsCorrected(s, "--sync", "--hand-off") })
	play("in a shared worktree", func(s scene) { theLastStepIsCorrected(s, "--sync", "--shared-worktree") })
	play("not synced at first", func(s scene) { theLastStepIsCorrected(s) })
	play("a check", aCorrectedCheckJudgesAgain)
	play("faults", aSyncThatFailsLeavesTheRun)
	play("an unfinished job", anUnfinishedJobGetsTheCorrection)
	play("both bases", olderAndNewerWorkIsMerged)
	play("a script's shared worktree", sharedEditsMeetTheCorrection)
	play("a lost job, in the view", aLostJobGetsTheCorrectionAndItsCheckpoint)
}

// expectNothingLeft prunes a run whose work was applied.
func (s scene) expectNothingLeft(id string) {
	s.t.Helper()
	for _, left := range world.JSON[[]jobs.Leftover](s.World, "workflows", "prune", id, "--yes") {
		if !left.Removed {
			s.t.Errorf("this stays: %+v", left)
		}
	}
	for _, repo := range []string{s.Repo, s.Root} {
		if refs := s.Git(repo, "for-each-ref", "refs/packetflow/"+id) + s.Git(repo, "worktree", "list"); strings.Contains(refs, id) {
			s.t.Errorf("%s still has %s", repo, refs)
		}
	}
}

func theLastStepIsCorrected(s scene, flags ...string) {
	workflow(s.World, "train", train+then("evaluate")+shell("sh eval.sh")+"\nfrom = 'train'\nallow_write = true")
	failed := s.Run(onBox(append(flags, "train")...)...)
	expect(s.t, failed, 1)
	first := s.run("show", "last")
	if offers := strings.Contains(failed.Stderr, "resume "+first.ID+" --sync"); offers != first.Synced {
		s.t.Errorf("the next steps are wrong: %v", failed)
	}

	s.Write("eval.sh", "cat model.txt > score.txt; printf scored\n")
	expect(s.t, s.Run("workflows", "resume", first.ID, "--sync"), 0, "scored", "1 result came from the older files: train")
	s.expectEffects("once\n")
	run := s.run("show", first.ID)
	trained, evaluated := run.Jobs[0], run.Jobs[len(run.Jobs)-1]
	if !trained.OlderFiles || evaluated.OlderFiles || run.Commit == first.Commit || len(run.OlderCommits) != 1 {
		s.t.Errorf("the run is %+v", run)
	}
	for job, want := range map[string]string{trained.ID: "+weights", evaluated.ID: "score.txt"} {
		patch := s.OK("workflows", "diff", run.ID, "--job", job).Stdout
		if !strings.Contains(patch, want) || strings.Contains(patch, "eval.sh") {
			s.t.Errorf("the change of %s is %s", job, patch)
		}
	}
	s.OK("workflows", "apply", run.ID)
	expectFile(s.t, filepath.Join(s.Repo, "score.txt"), "weights\n")
	s.expectNothingLeft(run.ID)
}

func aCorrectedCheckJudgesAgain(s scene) {
	s.Write("eval.sh", "grep -q biases model.txt\n")
	workflow(s.World, "train", train+judgedBy("shell", "sh", "sh eval.sh", 1))
	run := world.JSON[api.Run](s.World, onBox("train", "--sync")...)
	s.expectStatus(run, api.Failed)
	expect(s.t, s.Run("workflows", "resume", run.ID, "--sync"), 1, "nothing to sync")

	s.Write("eval.sh", "grep -q losses model.txt\n")
	s.expectStatus(s.run("resume", run.ID, "--sync"), api.Failed)
	s.Write("eval.sh", "grep -q weights model.txt\n")
	workflow(s.World, "train", train+judgedBy("shell", "sh", "sh eval.sh", 1)+then("added")+shell("cat eval.sh"))
	expectResult(s.t, s.run("resume", run.ID, "--sync"), `"grep -q weights model.txt\n"`)
	s.expectEffects("once\nonce\n")
	s.OK("workflows", "apply", run.ID)
	expectFile(s.t, filepath.Join(s.Repo, "model.txt"), "weights\n")
}

func aSyncThatFailsLeavesTheRun(s scene) {
	evaluate := shell(`cat eval.sh && test -e ~/gate && cat "$PACKETFLOW_IN/log/loss"`) + "\nfrom = 'train'"
	workflow(s.World, "train", train+then("log")+shell(`echo 0.5 > "$PACKETFLOW_OUT/loss"`)+then("evaluate")+evaluate)
	run := world.JSON[api.Run](s.World, onBox("train", "--sync")...)

	// The computer finds this fault last, when the files are there already.
	s.Write(".packetflow.toml", "no such = = setting\n")
	expect(s.t, s.Run("workflows", "resume", run.ID, "--sync"), 2, ".packetflow.toml")
	if after := s.run("resume", run.ID); after.Root != run.Root || after.Jobs[len(after.Jobs)-1].Summary != "typo\n" {
		s.t.Errorf("after the fault the run is %+v", after)
	}

	s.Write(".packetflow.toml", "")
	s.Write("model.txt", "other weights\n")
	expect(s.t, s.Run("workflows", "resume", run.ID, "--sync"), 1, "conflicts with the newly synced files in model.txt")
	s.Git(s.Repo, "clean", "-fq", "model.txt")
	s.Write("eval.sh", "mended\n")
	s.openGate()
	expectResult(s.t, s.run("resume", run.ID, "--sync"), `"mended\n0.5\n"`)
	s.expectEffects("once\n")
}

func anUnfinishedJobGetsTheCorrection(s scene) {
	workflow(s.World, "draft", "prompt = 'Write a draft.'\nallow_write = true")
	run := world.JSON[api.Run](s.World, "workflows", "run", "draft")
	s.expectStatus(run, api.Failed)
	s.Write("eval.sh", "mended\n")
	run = s.run("resume", run.ID, "--sync")
	mentionsAll(s.t, string(run.Result), `report: draft mended\n`)
	if run.Jobs[1].Worktree != run.Jobs[0].Worktree {
		s.t.Errorf("the job did not go on in its worktree: %+v", run.Jobs)
	}
	next := s.run("continue", run.ID, "Once more.")
	s.expectStatus(next, api.Completed)
	s.OK("workflows", "apply", next.ID)
	mentionsAll(s.t, readFile(s.t, s.Repo, "draft.txt"), "draft\nmore\n")
	expectFile(s.t, filepath.Join(s.Repo, "eval.sh"), "mended\n")
	s.expectNothingLeft(next.ID)
	s.expectNothingLeft(run.ID)
}

func olderAndNewerWorkIsMerged(s scene) {
	s.Write("eval.sh", "test $1 = a && echo $1 > $1.txt\n")
	items := "\nmode = 'parallel'\nfan_out = ['a', 'b']\nindependent = true\nallow_write = true"
	workflow(s.World, "each", shell("sh eval.sh {{.item}}")+items+then("all")+shell("cat a.txt b.txt eval.sh")+"\nfrom = 'each'")
	run := world.JSON[api.Run](s.World, onBox("each", "--sync")...)
	s.Write("eval.sh", "echo new $1 > $1.txt\n")
	expectResult(s.t, s.run("resume", run.ID, "--sync"), `"a\nnew b\necho new $1 > $1.txt\n"`)
	s.OK("workflows", "apply", run.ID)
	expectFile(s.t, filepath.Join(s.Repo, "a.txt"), "a\n")
	expectFile(s.t, filepath.Join(s.Repo, "b.txt"), "new b\n")
	s.expectNothingLeft(run.ID)
}

func sharedEditsMeetTheCorrection(s scene) {
	saveScript(s.World, "shared", "await sh('echo weights >> model.txt'); return sh('sh eval.sh')")
	expect(s.t, s.Run(onBox("shared", "--sync", "--shared-worktree")...), 1, "fix it here and go on")
	s.Write("eval.sh", "cat model.txt\n")
	expectResult(s.t, s.run("resume", "last", "--sync"), `"weights\n"`)
	if patch := s.OK("workflows", "diff", "last").Stdout; !strings.Contains(patch, "+weights") || strings.Contains(patch, "eval.sh") {
		s.t.Errorf("the change is %s", patch)
	}
}

func aLostJobGetsTheCorrectionAndItsCheckpoint(s scene) {
	s.Write("eval.sh", "echo 1 >ckpt; "+awaitGate+"\n")
	workflow(s.World, "long", shell(`sh -c "$(cat eval.sh)"`)+"\nallow_write = true\noutputs = ['ckpt']")
	running := s.Start(onBox("long", "--sync")...)
	awaitGatekeeper(s.t, s.World)
	crashAgentThere(s.t, s.World)
	expect(s.t, running.Wait(), 1, "lost")

	s.Write("eval.sh", `echo "from $(cat "$PACKETFLOW_LAST_OUT/ckpt")"`+"\n")
	view := openWindow(s.t, s.World, "workflows")
	view.see("long")
	view.press(terminal.Enter, "r resume")
	view.press("R", "attempt 2")
	expectResult(s.t, s.run("attach", "last"), `"from 1\n"`)
}

func aRunWithNoAllocationIsSyncedAgain(q queue) {
	q.scene = q.exporting("TOKEN=" + token)
	q.Write("eval.sh", "typo\n")
	workflow(q.World, "sweep", train+then("evaluate")+shell("sh eval.sh")+"\nfrom = 'sweep'")
	run := world.JSON[api.Run](q.World, onBox("sweep", "--sync", "--secret", "TOKEN")...)
	q.OK("controller", "stop")
	for _, id := range q.host.allocations() {
		q.host.cluster.Run(q.t, "scancel", id)
	}
	free := q.takeGPU()
	q.Write("eval.sh", "cat model.txt; "+showToken+"\n")
	q.OK("workflows", "resume", run.ID, "--sync", "--detach")
	q.Write("eval.sh", "edited while it is queued\n")
	q.Await(run.ID, "the queue", waitingOn(api.OnAllocation))
	free()
	expectResult(q.t, q.run("attach", run.ID), `"weights\n`+shown+`"`)
	q.expectEffects("once\n")
	q.expectNoSecret()
}
