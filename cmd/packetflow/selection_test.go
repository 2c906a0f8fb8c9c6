package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// pieces edits a line of one file in each job. The job that edits line 9 then fails.
const pieces = `export const meta = {name: "pieces", description: "Edit lines", phases: []};
const edit = (label, line) => agent("sed -i '" + line + "s/.*/" + label + "/' lines; test " + line + " != 9",
  {model: "shell/sh", label, isolation: "worktree"});
await parallel(args.map(([label, line]) => () => edit(label, line)));`

func TestTakingSeveralJobsHome(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: obedient})
	const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	s.Write("lines", lines)
	s.Git(s.Repo, "add", "lines")
	s.Git(s.Repo, "commit", "-m", "Add lines")
	s.Write(".git/info/exclude", "*.js\n")
	s.Write("pieces.workflow.js", pieces)
	s.Write("notes", "not for the branch")
	identify := func(w *world.World) {
		w.Git(w.Repo, "config", "user.name", "Me")
		w.Git(w.Repo, "config", "user.email", "me@example.com")
	}
	identify(s.World)
	ended := s.Run("workflows", "run", "--computer", world.Computer, "--hand-off", "--sync", "./pieces.workflow.js",
		"--on-agent-error", "null", "--args", `[["one", 1], ["five and", 5], ["nine", 9]]`)
	id := world.JSON[api.Run](s.World, "workflows", "last").ID
	expect(t, s.Run(suggested(t, ended.Stderr, "workflows diff")...), 0, "workflows apply "+id+" --all-passed")

	s.play("selections", func(s scene) {
		t := s.t
		expect(t, s.Run("workflows", "diff", id), 2, "choose one", "--all-passed")
		expect(t, s.Run("workflows", "diff", id, "--job", "ten"), 2, `"ten" names no job`)
		expect(t, s.Run("workflows", "diff", id, "--stat"), 0, "one · job_", "nine · job_", "failed", "lines | 2 +-")
		expect(t, s.Run("workflows", "diff", id, "--job", "one", "--job", "nine"), 0, "+one", "+nine", "unfinished")
		expect(t, s.Run("workflows", "diff", id, "--all-passed"), 0, "+one", "+five and", "lacks the work of jobs that failed: nine")
		stat := world.JSON[api.DiffStat](s.World, "workflows", "diff", id, "--stat", "--all-passed")
		if len(stat.Jobs) != 2 || stat.Change.Merged != 2 || !strings.Contains(stat.Change.Stat, "2 insertions") {
			t.Errorf("the stat is %+v", stat)
		}
		expect(t, s.Run("__complete", "workflows", "apply", id, "--job", "o"), 0, "one\t")
	})
	s.play("a branch", func(s scene) {
		t := s.t
		expect(t, s.Run("workflows", "apply", id, "--all-passed", "--branch", ""), 2, "name the branch")
		expect(t, s.Run("workflows", "apply", id, "--all-passed", "--message", "x"), 2, "add --branch")
		expect(t, s.Run("workflows", "apply", id, "--all-passed", "--branch", "x", "--conflicts"), 2, "one of the two")
		expect(t, s.Run("workflows", "apply", id, "--all-passed", "--branch", "all"), 0, "! Put the work of 2 jobs", "uncommitted edits")
		expect(t, s.Run("workflows", "apply", id, "--all-passed", "--branch", "all"), 2, "exists")
		want := "Me pieces: change lines\n\nIt merges the work of 2 jobs:\n- one\n- five and\n\n" +
			"Made by the workflow pieces. Left out, since they failed: nine.\n\nPacketflow-Run: " + id + "\n\n\nlines"
		if got := strings.TrimSpace(s.Git(s.Repo, "log", "--format=%an %B", "--name-only", "HEAD..all")); got != want {
			t.Errorf("the branch has:\n%s", got)
		}
		expectFile(t, filepath.Join(s.Repo, "lines"), lines)
	})
	s.play("markers", func(s scene) {
		t := s.t
		s.Write("lines", strings.Replace(lines, "5", "mine", 1))
		defer s.Write("lines", lines)
		expect(t, s.Run("workflows", "apply", id, "--job", "one", "--job", "five and"), 1,
			"Nothing was changed", "workflows apply "+id+" --job one --job 'five and' --conflicts")
		for range 2 {
			expect(t, s.Run("workflows", "apply", id, "--job", "one", "--job", "five and", "--conflicts"), 1,
				"✗ Conflicts are left", "  lines\n")
		}
		got := s.Git(s.Repo, "diff")
		if strings.Count(got, "+<<<<<<< yours\n+mine\n+=======\n+five and\n") != 1 || !strings.Contains(got, "+one") {
			t.Errorf("the checkout has:\n%s", got)
		}
	})
	s.play("the view", func(s scene) {
		v := openWindow(s.t, s.World, "workflows")
		v.see("pieces", jobsHeading)
		v.press(terminal.Enter+"*", "2 jobs selected", "a apply 2 jobs")
		v.press("ug"+terminal.Down+" "+terminal.Down+" ", "2 jobs selected")
		v.press("b", "It is the merge of 2 jobs: one, nine", "The work of nine is unfinished")
		v.press("seen"+terminal.Enter, "! made the branch seen")
		v.press("ay", "! applied to lines")
		expectFile(s.t, filepath.Join(s.Repo, "lines"), "one\n2\n3\n4\n5\n6\n7\n8\nnine\n")
	})
	s.play("the session's agent", func(s scene) {
		said := pipeTo(s.World, `call diff_run {"runId": "`+id+`", "jobs": ["one"]}`+"\n", "--computer", world.Computer)
		expect(s.t, said, 0, "+one")
	})
	s.play("MCP on another laptop", func(s scene) {
		second := s.SecondLaptop()
		identify(second)
		second.OK("workflows", "runs", "--computer", world.Computer)
		c := connectMCP(s.t, second, "--computer", world.Computer)
		c.refused("diff_run", toolArgs{"runId": id}, "allPassed")
		c.refused("diff_run", toolArgs{"runId": id, "allPassed": true, "offset": 1e6}, "past the end")
		if read := c.call("diff_run", toolArgs{"runId": id, "allPassed": true}); !strings.Contains(read.Get("patch").Str, "+five and") ||
			!strings.Contains(read.Get("notes").Raw, "which failed: nine") {
			s.t.Errorf("diff_run gave %s", read.Raw)
		}
		request := toolArgs{"runId": id, "jobs": []string{"one"}, "branch": "mine", "message": "Say one"}
		second.Write("lines", "other\n")
		second.Git(second.Repo, "commit", "-am", "Replace the lines")
		c.refused("branch_run", request, "HEAD alone, in: lines")
		second.Git(second.Repo, "revert", "--no-edit", "HEAD")
		made := c.call("branch_run", request)
		got := strings.TrimSpace(second.Git(second.Repo, "log", "--format=%H %s", "HEAD..mine"))
		if got != made.Get("commit").Str+" Say one" {
			s.t.Errorf("the branch has %q, and branch_run gave %s", got, made.Raw)
		}
	})
	s.play("jobs that conflict", func(s scene) {
		s.OK("workflows", "run", "./pieces.workflow.js", "--args", `[["left", 3], ["right", 3]]`)
		expect(s.t, s.Run("workflows", "apply", "last", "--all-passed"), 1, "conflict in lines", `"left"`, `"right"`)
		expect(s.t, s.Run("workflows", "diff", "last", "--all-passed", "--stat"), 0, "left · job_", "conflict in lines")
	})
}
