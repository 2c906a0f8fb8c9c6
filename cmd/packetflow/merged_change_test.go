package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// secondTry runs the command after the last "Run " that it was sent, and leaves conflicts alone until it is told off.
func secondTry(r model.Request) model.Reply {
	last := r.Messages[len(r.Messages)-1].Text
	_, command, told := strings.Cut(last, "Run ")
	command, _, _ = strings.Cut(command, "\n")
	switch {
	case len(r.Results) > 0:
		return model.Reply{Text: "Done."}
	case strings.Contains(last, "left unresolved in greeting.txt"):
		command = "echo both >greeting.txt"
	case !told || strings.HasPrefix(last, "Settle"):
		return model.Reply{Text: "All is well."}
	}
	return callsShell(command)
}

// followOffers runs each diff that some closing lines suggest, and wants it to work.
func followOffers(w *world.World, ended world.Result) {
	for _, offer := range regexp.MustCompile(`packetflow (workflows diff .*)`).FindAllStringSubmatch(ended.Stderr, -1) {
		w.OK(strings.Fields(offer[1])...)
	}
}

func TestAChangeFromItsJobsToABranch(t *testing.T) {
	t.Parallel()
	shared := world.New(t, world.Options{NoBox: true, Script: secondTry})
	apart := items(2) + "allow_write = true\nprompt = 'Run echo {{.item}} >{{.item}}.txt'\n"
	rivals := items(2) + "allow_write = true\n" + shell("echo {{.item}} >greeting.txt")
	test := func(name string, body func(t *testing.T, w *world.World)) {
		t.Run(name, func(t *testing.T) { body(t, shared.For(t)) })
	}

	test("the suggestions work", func(t *testing.T, w *world.World) {
		for step, merges := range map[string]bool{apart: true, rivals: false} {
			workflow(w, "edit", step)
			ended := w.OK("workflows", "run", "edit")
			followOffers(w, ended)
			if strings.Contains(ended.Stderr, "--all-passed") != merges {
				t.Errorf("%v", ended)
			}
		}
	})
	test("a merge has the verdict of its test", func(t *testing.T, w *world.World) {
		workflow(w, "edit", apart+then("test")+"from = \"edit\"\nallow_write = true\n"+shell("cat 1.txt 2.txt {{.inputs.more}}"))
		expect(t, w.Run("workflows", "run", "edit", "more=3.txt"), 1)
		failed := world.JSON[api.Change](w, "workflows", "diff", "last")
		if failed.Verification != api.NotPassed || failed.CheckedBy != "test" || failed.Lacks != "" {
			t.Errorf("the change is %+v", failed)
		}
		w.OK("workflows", "resume", "last", "more=1.txt")
		expect(t, w.Run("workflows", "diff", "last", "--stat"), 0, "merges 2 jobs, and passed test")
		expect(t, w.Run("workflows", "apply", "last", "--branch", "tested"), 0, "✓ Put the work of 2 jobs")
		mentionsAll(t, w.Git(w.Repo, "log", "-1", "tested"), "- edit: 2", "As a whole it passed: test.")

		id := world.JSON[api.Run](w, "workflows", "last").ID
		w.OK("workflows", "continue", id, "--job", "2", "Run echo again >>2.txt")
		expect(t, w.Run("workflows", "diff", "last"), 0, "+2\n+again")
	})
	test("markers cost an attempt", func(t *testing.T, w *world.World) {
		workflow(w, "edit", rivals+then("settle")+"from = \"edit\"\nallow_write = true\nprompt = 'Settle it.'"+
			judgedBy("shell", "sh", "grep both greeting.txt", 1)+"keep = true\n")
		w.Write("notes.txt", "no part of the change\n")
		run := world.JSON[api.Run](w, "workflows", "run", "edit")
		if run.Status != api.Completed || run.Steps[1].Attempts != 2 {
			t.Fatalf("%+v", run)
		}
		expectAllCached(t, world.JSON[api.Run](w, "workflows", "resume", "last"))

		w.OK("workflows", "continue", "last", "Run echo more >>greeting.txt")
		expect(t, w.Run("workflows", "apply", "last", "--branch", "settled"), 0, "✓ Put the work", "of 1 file")
		if got := w.Git(w.Repo, "show", "settled:greeting.txt"); got != "both\nmore" {
			t.Errorf("the branch has %q", got)
		}
		w.OK("workflows", "prune", "--yes")
		if left := w.OK("--json", "workflows", "prune"); strings.Contains(left.Stdout, run.ID) {
			t.Errorf("prune keeps work that is on a branch: %v", left)
		}
		expectFile(t, filepath.Join(w.Repo, "notes.txt"), "no part of the change\n")
	})
}
