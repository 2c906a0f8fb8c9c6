package spec_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
	"github.com/packetflow/packetflow/testdata/rig"
)

func builtin(t *testing.T, name string) *spec.Workflow {
	t.Helper()
	source, err := spec.Find(name, spec.Builtins())
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(source.Data))
}

func TestEveryBuiltinIsValid(t *testing.T) {
	entries, err := spec.List(spec.Builtins())
	files, _ := os.ReadDir("builtin")
	if err != nil || len(entries) != len(files) {
		t.Fatalf("%d built-ins for %d files: %v", len(entries), len(files), err)
	}
	for _, entry := range entries {
		source := entry.Source
		if entry.Err != nil || source.Scope != spec.ScopeBuiltin || source.Path != "" {
			t.Fatalf("%s: scope %q, path %q, %v", source.Name, source.Scope, source.Path, entry.Err)
		}
		if source.Kind == spec.KindScript {
			if _, err := spec.ExtractMeta(string(source.Data)); err != nil {
				t.Errorf("%s: %v", source.Name, err)
			}
		} else if w := parse(t, string(source.Data)); w.Name != source.Name || w.Description == "" || w.WorstCase() > 16 {
			t.Errorf("%s: name %q, description %q, %d agents", source.Name, w.Name, w.Description, w.WorstCase())
		}
	}
}

func TestReviewHasFourAnglesAndOneMerge(t *testing.T) {
	w := builtin(t, "review")
	values := spec.Values{Inputs: map[string]string{"target": "the parser"}, Steps: map[string]string{"review": "a.go:3 leaks"}}
	checklists := map[string]bool{}
	for _, values.Item = range w.Phases[0].Steps[0].FanOut {
		prompt := render(t, w.Phases[0].Steps[0].Prompt, values)
		contains(t, prompt, "the parser", values.Item)
		_, checklist, _ := strings.Cut(prompt, "Look for:")
		checklists[checklist] = true
	}
	if len(checklists) != 4 || w.WorstCase() != 5 {
		t.Errorf("%d different checklists and %d agents", len(checklists), w.WorstCase())
	}
	contains(t, render(t, w.Phases[1].Steps[0].Prompt, values), "a.go:3 leaks")
}

// pathOf makes a PATH that has only the given programs, and stand-ins that
// run the given scripts.
func pathOf(t *testing.T, programs string, standIns map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for program := range strings.FieldsSeq(programs) {
		if err := os.Symlink(rig.Need(t, program), filepath.Join(dir, program)); err != nil {
			t.Fatal(err)
		}
	}
	for name, script := range standIns {
		write(t, dir, name, "#!/bin/sh\n"+script+"\n")
	}
	return dir
}

func survey(t *testing.T, dir, path string) string {
	t.Helper()
	w := builtin(t, "survey")
	var summaries []string
	for _, item := range w.Phases[0].Steps[0].FanOut {
		out, code := run(t, "sh", dir, path, render(t, w.Phases[0].Steps[0].Prompt, spec.Values{Item: item}))
		if code != 0 {
			t.Fatalf("%s: exit %d: %s", item, code, out)
		}
		summaries = append(summaries, out)
	}
	values := spec.Values{Steps: map[string]string{"probe": strings.Join(summaries, "\n\n")}}
	report, code := run(t, "sh", dir, path, render(t, w.Phases[1].Steps[0].Prompt, values))
	if code != 0 || strings.Contains(report, "\n\n\n") {
		t.Fatalf("exit %d:\n%s", code, report)
	}
	t.Log("\n" + report)
	return regexp.MustCompile(` +`).ReplaceAllString(report, " ")
}

func TestSurveyOnABareMachine(t *testing.T) {
	report := survey(t, t.TempDir(), pathOf(t, "awk sed", nil))
	contains(t, report, "System\n", "\n\nGPUs\n none found", "missing git go", "git not installed")
}

func TestSurvey(t *testing.T) {
	path := pathOf(t, "awk sed cut tr df uname getconf git", map[string]string{
		"nvidia-smi": "echo 'Card X, 10 MiB, 800 MiB, 550.1'",
		"node":       "echo v22.3.0",
	})
	dir := filepath.Join(t.TempDir(), "my projé")
	write(t, dir, "new.txt", "")
	contains(t, survey(t, dir, path), "git not a repository")

	git := exec.Command(rig.Need(t, "git"), "init", "-q", "-b", "trunk", dir)
	git.Env = []string{"HOME=" + t.TempDir()}
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	report := survey(t, dir, path)
	contains(t, report, "Card X, 10 MiB of 800 MiB in use", "node 22.3.0", "GiB free of", "my projé",
		"branch trunk", "commit none yet", "0 changed, 1 untracked")
	if !regexp.MustCompile(`cores \d+.*\n memory \d+\.\d GiB`).MatchString(report) {
		t.Error("no cores and memory")
	}
}

func TestFixFindsTheTests(t *testing.T) {
	w := builtin(t, "fix")
	_, err := w.Resolve(nil)
	fails(t, err, `task="..."`)
	standIns := map[string]string{}
	for _, name := range []string{"go", "npm", "cargo", "pytest", "make"} {
		standIns[name] = `echo ran ` + name + ` "$@"; exit 3`
	}
	path := pathOf(t, "grep find", standIns)
	for _, c := range []struct {
		file, content, check, want string
		code                       int
	}{
		{"go.mod", "", "", "ran go test ./...", 3},
		{"package.json", `{"scripts": {"test": "jest"}}`, "", "ran npm test", 3},
		{"package.json", `{"scripts": {"test": "echo \"Error: no test specified\""}}`, "", "No tests found", 127},
		{"package.json", `{"scripts": {"test": "node t.js"}, "dependencies": {"a": "1"}}`, "", ".packetflow.toml", 127},
		{"go.mod", "", ".venv/bin/pytest", ".packetflow.toml", 127},
		{"Cargo.toml", "", "", "ran cargo test", 3},
		{"tests/test_a.py", "", "", "ran pytest", 3},
		{"go.mod", "", "true\nexit 4", "$ true\n$ exit 4\n", 4},
		{"Makefile", "test: all\n", "", "ran make test", 3},
		{"Makefile", "all:\n", "", `check="..."`, 127},
		{"go.mod", "", `echo 'it'"'s" && echo fine`, "it's\nfine", 0},
	} {
		dir := t.TempDir()
		write(t, dir, c.file, c.content)
		values := spec.Values{Inputs: map[string]string{"task": "mend it", "check": c.check}}
		contains(t, render(t, w.Phases[0].Steps[0].Prompt, values), "mend it")
		out, code := run(t, "sh", dir, path, render(t, w.Phases[0].Steps[0].Verify.Prompt, values))
		if code != c.code || !strings.Contains(out, c.want) {
			t.Errorf("%s: exit %d, %q; want %d, %q", c.file, code, out, c.code, c.want)
		}
	}
}

func TestFixFallsBackOnUnittestOnlyIfThatFindsEveryTest(t *testing.T) {
	command := render(t, builtin(t, "fix").Phases[0].Steps[0].Verify.Prompt, spec.Values{Inputs: map[string]string{"check": ""}})
	path := pathOf(t, "grep find", map[string]string{"python3": `[ "$1" = -m ]`})
	for content, want := range map[string]string{"class A(TestCase): pass": "$ python3 -m unittest\n", "def test_a(): pass": "$ pytest\n"} {
		dir := t.TempDir()
		write(t, dir, "test_a.py", content)
		out, _ := run(t, "sh", dir, path, command)
		contains(t, out, want)
	}
}
