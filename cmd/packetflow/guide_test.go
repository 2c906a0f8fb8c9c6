package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/slurm"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const sweepExample = "../../testdata/workflows/sweep"

// namedBlock is a file in the guide, whose first line gives its path.
var namedBlock = regexp.MustCompile("(?s)```toml\n# (\\S+)\n(.*?)```")

// follow saves the files of one of the guide's recipes, and returns its commands.
// standIns are pairs of a text in the recipe and what takes its place.
func follow(t *testing.T, w *world.World, heading string, standIns ...string) [][]string {
	t.Helper()
	_, recipe, found := strings.Cut(readFile(t, "../../docs/guide.md"), "\n## "+heading+"\n")
	if !found {
		t.Fatalf("the guide has no recipe %q", heading)
	}
	recipe, _, _ = strings.Cut(recipe, "\n## ")
	recipe = strings.NewReplacer(standIns...).Replace(recipe)
	for _, file := range namedBlock.FindAllStringSubmatch(recipe, -1) {
		if file[1] == "~/.packetflow/config.toml" {
			config := filepath.Join(w.State, "config.toml")
			w.Write(config, readFile(t, config)+file[2])
		} else {
			w.Write(file[1], file[2])
		}
	}
	return commandsIn(t, recipe)
}

// runAll returns what the commands have printed on stdout.
func runAll(w *world.World, commands [][]string) string {
	var printed strings.Builder
	for _, args := range commands {
		printed.WriteString(w.OK(args...).Stdout)
	}
	return printed.String()
}

func TestTheGuidesRecipesForCode(t *testing.T) {
	t.Parallel()
	rig.Need(t, "make")
	w := world.New(t, world.Options{Deputy: true, Script: fixer})
	w.Write("Makefile", "test:\n\ttest -f fixed\n")

	if printed := runAll(w, follow(t, w, "Review a branch")); printed != "done\ndone\n" {
		t.Errorf("the review and the answer are %q", printed)
	}

	runAll(w, follow(t, w, "Migrate many files"))
	if got := w.Git(w.Repo, "show", "slog:fixed"); got != "yes" {
		t.Errorf("the branch holds %q", got)
	}

	runAll(w, follow(t, w, "Fix something overnight"))
	if got := readFile(t, w.Repo, "fixed"); got != "yes" {
		t.Errorf("the applied file holds %q", got)
	}

	onTheBox := model.Start(func(r model.Request) model.Reply { return model.Reply{Text: "I am " + r.Model} })
	t.Cleanup(onTheBox.Close)
	printed := runAll(w, follow(t, w, "Use a model on the box", "http://127.0.0.1:8000/v1", onTheBox.URL))
	if !strings.HasSuffix(printed, "I am qwen3-coder\n") {
		t.Errorf("the review is %q", printed)
	}
}

// comparer copies the metrics to its report.
func comparer(r model.Request) model.Reply {
	switch r.Turn {
	case 0:
		return callsTool("read_file", map[string]string{"path": "$PACKETFLOW_IN/evaluate/metrics.csv"})
	case 1:
		report := map[string]string{"path": "$PACKETFLOW_OUT/report.md", "content": r.Results[0].Text}
		return callsTool("write_file", report)
	}
	return model.Reply{Text: "done"}
}

// condaPython stands in for an environment's python3, and fails unless its job has a device and the token.
const condaPython = `#!/bin/sh
echo "${CUDA_VISIBLE_DEVICES:?} ${WANDB_API_KEY:?}" >&2
exec /usr/bin/python3 "$@"
`

func TestTheGuidesSweep(t *testing.T) {
	t.Parallel()
	rig.Need(t, "/usr/bin/python3")
	w := world.New(t, world.Options{Deputy: true, Script: comparer, SSH: sshd.Options{Env: []string{"CUDA_VISIBLE_DEVICES=4,5"}}})
	w.Env = append(w.Env, "WANDB_API_KEY=token-of-the-tracker")
	writeProgram(t, filepath.Join(w.Box.Home, "miniforge3", "envs", "train", "bin", "python3"), condaPython)
	for _, name := range []string{"data/train.csv", "data/test.csv"} {
		w.Write(filepath.Join(w.Root, name), readFile(t, sweepExample, name))
	}
	w.Write(".gitignore", "/data\n")
	w.Write("train.py", readFile(t, sweepExample, "train.py"))
	w.Write("evaluate.py", "import jsno\n")
	commands := follow(t, w, "Run a sweep with conda and a dataset")
	if readFile(t, w.Repo, "sweep.toml") != readFile(t, sweepExample, "sweep.toml") {
		t.Error("the guide's sweep is not the example's")
	}

	expect(t, w.Run(commands[0]...), 1, "No module named 'jsno'", "[secret WANDB_API_KEY]", "--sync")
	w.Write("evaluate.py", readFile(t, sweepExample, "evaluate.py"))
	expect(t, w.Run("workflows", "resume", "last", "--sync"), 0, "5 results came from the older files")
	runAll(w, commands[1:])

	for _, job := range world.JSON[api.Run](w, "workflows", "show", "last").Jobs {
		if job.Step == "train" && (job.Status != jobs.Completed || !job.Cached || len(job.GPUs) != 1) {
			t.Errorf("want a kept result from one device: %+v", job)
		}
	}
	models, _ := filepath.Glob(filepath.Join(w.Repo, "results", "train", "*", "model.json"))
	if report := readFile(t, w.Repo, "results", "compare", "report.md"); len(models) != 5 || !strings.Contains(report, "0.3,0.0000") {
		t.Errorf("fetched the models %q and the report %q", models, report)
	}
}

// expectTheGuidesCluster follows that recipe, on a cluster that another test has started.
func expectTheGuidesCluster(t *testing.T, cluster *slurm.Cluster) {
	h := newLoginHost(t, cluster, "")
	commands := follow(t, h.World, "Use a cluster", "--partition=gpu", "--comment="+t.Name()+" --partition="+slurm.Wide)
	commands[0] = asOwnHost(t, h.World, "login-host", commands[0])
	runAll(h.World, commands)
	run := world.JSON[api.Run](h.World, "workflows", "show", "last")
	if !slices.Contains([]string{slurm.Node, slurm.Second, slurm.Third}, run.Jobs[0].Node) {
		t.Errorf("the survey ran on %q", run.Jobs[0].Node)
	}
}

// asOwnHost makes alias a name for the box in the user's SSH configuration, and completes a `computers add` for it.
func asOwnHost(t *testing.T, w *world.World, alias string, add []string) []string {
	w.Write(w.SSHConfig, readFile(t, w.SSHConfig)+"Host "+alias+"\nHostName "+w.Box.Host+"\nPort "+strconv.Itoa(w.Box.Port)+
		"\nUser "+w.Box.User+"\nIdentityFile "+w.Box.Identity+"\n")
	// These two stand for the user's own ~/.ssh.
	return append(add, "--ssh-config", w.SSHConfig, "--fingerprint", w.Box.Fingerprint)
}
