package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// author reads greeting.txt, and submits a script that returns it. Its first
// draft has a syntax error if the task says "sloppy", and all do with "hopeless".
func author(r model.Request) model.Reply {
	if r.Turn == 0 {
		return callsShell("cat greeting.txt")
	}
	name, body := "greet", "return `"+strings.TrimSpace(r.Results[0].Text)+"`.slice(0, 5)"
	if asked := regexp.MustCompile(`meta.name must be "(.*?)"`).FindStringSubmatch(r.Prompt); asked != nil {
		name = asked[1]
	} else if strings.Contains(r.Prompt, "choose another name") {
		name = "greet-again"
	}
	if strings.Contains(r.Prompt, "hopeless") ||
		(strings.Contains(r.Prompt, "sloppy") && !strings.Contains(r.Prompt, "was refused: draft:2")) {
		body = "const ="
	}
	text := scriptText(name, body)
	if strings.Contains(r.Prompt, "preamble") && !strings.Contains(r.Prompt, "nothing before it") {
		text = "const early = 1;\n" + text
	}
	return callsTool("submit_result", map[string]string{"script": text})
}

func TestCreateSavesAValidScriptAndRunsNothing(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: author})
	path := func(dir, name string) string { return filepath.Join(dir, ".zcode/workflows", name+".workflow.js") }
	create := func(want string, args ...string) {
		t.Helper()
		if result := w.OK(append([]string{"workflows", "create"}, args...)...); result.Stdout != want+"\n" {
			t.Fatalf("want %s: %v", want, result)
		}
	}

	create(path(w.Repo, "greet"), "be", "sloppy")
	if first := w.Model.Requests()[0]; !strings.Contains(first.Prompt, "be sloppy") || slices.Contains(first.Tools, "write_file") {
		t.Errorf("the author had %v and %q", first.Tools, first.Prompt)
	}
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) != 1 || len(w.Model.Requests()) != 4 {
		t.Errorf("%d requests, and the runs %+v", len(w.Model.Requests()), runs)
	}
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "greet"), `"hello"`)

	saveScript(w, "greet", `return "mine"`)
	workflow(w, "taken", shell("true"))
	expect(t, w.Run("workflows", "create", "--name", "greet", "again"), 2, "--overwrite")
	expect(t, w.Run("workflows", "create", "--name", "taken", "--overwrite", "again"), 2, "taken.toml")
	expect(t, w.Run("workflows", "create", "--name", "../up", "again"), 2, "letters, digits")
	create(path(w.Repo, "greet-again"), "again")
	expect(t, w.Run("workflows", "create", "--name", "greet", "--overwrite", "hopeless"), 1, "none of 3 drafts")
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "greet"), `"mine"`)

	create(path(w.Repo, "greet"), "--name", "greet", "--overwrite", "again")
	expectResult(t, world.JSON[api.Run](w, "workflows", "run", "greet"), `"hello"`)
	create(path(w.Home, "everywhere"), "--user", "--name", "everywhere", "preamble")
	if saved, _ := os.ReadFile(path(w.Home, "everywhere")); !strings.HasPrefix(string(saved), "export const meta") {
		t.Errorf("it saved %s", saved)
	}
	if left, _ := os.ReadDir(filepath.Join(w.Repo, ".zcode/workflows")); len(left) != 2 {
		t.Errorf("the project has %v", left)
	}
}
