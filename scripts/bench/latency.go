package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// oneStep times a workflow whose one step runs true.
func (l *lab) oneStep(args ...string) func() sample {
	return l.runs(outcome{jobs: 1}, append(args, l.define("one.toml", toml(shellStep("true"))))...)
}

// startUp takes many samples, since each is a few milliseconds.
func startUp(l *lab) {
	version := func(argv ...string) func() sample {
		return func() sample {
			cost, stdout := l.timeNow(l.home, argv...)
			expect(len(stdout) > 0, "%q printed nothing", argv)
			return cost
		}
	}
	git, err := exec.LookPath("git") // so that the search is not timed
	must(err)
	cost := medians(11*l.samples, version(l.binary, "version"), version(git, "--version"))
	l.reportAgainst("`packetflow version`", 6, "`git --version`", cost[0], cost[1], duration(cost[0].wall))
	l.note("↳ `git --version`", duration(cost[1].wall))
}

func warm(l *lab) {
	step := l.oneStep("--computer", far)
	medians(1, step, l.warmSSH)
	cost := medians(l.samples, step, l.warmSSH)
	l.reportAgainst("One `shell` step, warm", 0.7, "ssh", cost[0], cost[1], cost[0].String())
	l.note("↳ `ssh host true` over ControlMaster", cost[1].String())
	l.ansible("↳ Ansible, a playbook of one task", 1)
}

func cold(l *lab) {
	step := l.oneStep("--computer", far)
	step()
	rested := func() sample {
		l.stopDaemons()
		return step()
	}
	cost := medians(l.samples, rested, l.firstDeployment, l.coldSSH)
	l.reportAgainst("One `shell` step, with no controller, connection or running agent", 1.1, "ssh", cost[0], cost[2], cost[0].String())
	l.reportAgainst("The same, with the first deployment", 2.5, "ssh", cost[1], cost[2], cost[1].String())
	l.note("↳ `ssh host true`, cold", cost[2].String())
}

// firstDeployment times one step on a computer that has never had an agent.
func (l *lab) firstDeployment() sample {
	l.stopDaemons()
	must(os.RemoveAll(filepath.Join(l.box.Home, ".packetflow")))
	must(os.RemoveAll(filepath.Join(l.state(), "cache")))
	cost := l.oneStep("--computer", far)()
	expect(cost.sent > 1e6, "a first deployment sent only %d bytes", cost.sent)
	return cost
}

// tenShellSteps defines that workflow, and returns its path.
func (l *lab) tenShellSteps() string {
	return l.define("ten.toml", toml(slices.Repeat([]string{shellStep("true")}, 10)...))
}

func tenSteps(l *lab) {
	l.reportTrips("Ten `shell` steps in a row", 14, warmed(l.samples, l.runs(outcome{jobs: 10}, "--computer", far, l.tenShellSteps())))
	l.ansible("↳ Ansible, a playbook of ten tasks", l.units(10))
}

// reviewShaped is the median of n warm runs of that workflow, with these flags.
func (l *lab) reviewShaped(n int, flags ...string) sample {
	dir := filepath.Join(l.root, ".packetcode")
	defer os.RemoveAll(dir)
	text := toml(times(4, "prompt = 'review {{.item}}'"), "prompt = 'review 4 {{.steps.step0}}'")
	write(filepath.Join(dir, "workflows", "shaped.toml"), text)
	return warmed(n, func() sample {
		cost, run := l.workflows(l.project, outcome{5, done}, append([]string{"run", "--computer", far, "shaped"}, flags...)...)
		expect(run.Source.Scope == "remote-project" && run.Stats.Tools.Total == 25,
			"the review came from %s, and made %d tool calls", run.Source.Scope, run.Stats.Tools.Total)
		return cost
	})
}

func review(l *lab) {
	l.reportTrips("Review-shaped, the model called by the controller", 14, l.reviewShaped(l.samples, "--model", "here/model"))
	l.reportTrips("Review-shaped, the model on the computer", 6, l.reviewShaped(l.samples, "--model", "there/model"))
}

func writeJob(l *lab) {
	path := l.define("write.toml", toml("allow_write = true\nprompt = 'write'"))
	l.reportTrips("One write job, with its worktree, on 400 files", 6, warmed(l.samples, func() sample {
		return l.changes(l.project, "--computer", far, path)
	}))
}

// changes times a run of one job, which must commit new.txt on a branch.
func (l *lab) changes(dir string, args ...string) sample {
	cost, run := l.workflows(dir, outcome{1, done}, append([]string{"run"}, args...)...)
	patch := string(l.exec(dir, l.binary, "workflows", "diff", run.ID))
	const want = "+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n"
	expect(run.Jobs[0].Branch != "" && strings.Contains(patch, want), "the write job left the patch %q", patch)
	return cost
}
