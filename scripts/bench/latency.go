package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// oneStep times a workflow whose one step runs true.
func (l *lab) oneStep(args ...string) func() sample {
	return l.runs(outcome{jobs: 1}, append(args, l.define("one.toml", toml(shellStep("true"))))...)
}

func (l *lab) reportAgainst(work string, limit float64, cost, peer sample) {
	ratio := float64(cost.wall) / float64(peer.wall)
	l.report(work, fmt.Sprintf("%g × ssh", limit), fmt.Sprintf("%.2f ×: %s", ratio, cost), ratio <= limit)
}

func warm(l *lab) {
	step := l.oneStep("--computer", far)
	medians(1, step, l.warmSSH)
	cost := medians(l.samples, step, l.warmSSH)
	l.reportAgainst("One `shell` step, warm", 1, cost[0], cost[1])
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
	first := func() sample {
		l.stopDaemons()
		must(os.RemoveAll(filepath.Join(l.box.Home, ".packetflow")))
		must(os.RemoveAll(filepath.Join(l.state(), "cache")))
		cost := step()
		expect(cost.sent > 1e6, "a first deployment sent only %d bytes", cost.sent)
		return cost
	}
	cost := medians(l.samples, rested, first, l.coldSSH)
	l.reportAgainst("One `shell` step, with no controller, connection or running agent", 1.3, cost[0], cost[2])
	l.reportAgainst("The same, with the first deployment", 2.5, cost[1], cost[2])
	l.note("↳ `ssh host true`, cold", cost[2].String())
}

// tenShellSteps defines that workflow, and returns its path.
func (l *lab) tenShellSteps() string {
	return l.define("ten.toml", toml(slices.Repeat([]string{shellStep("true")}, 10)...))
}

func tenSteps(l *lab) {
	l.reportTrips("Ten `shell` steps in a row", 14, l.warmed(l.runs(outcome{jobs: 10}, "--computer", far, l.tenShellSteps())))
	l.ansible("↳ Ansible, a playbook of ten tasks", l.size(10))
}

// reviewShaped times that workflow, warm, with these flags.
func (l *lab) reviewShaped(flags ...string) sample {
	dir := filepath.Join(l.root, ".packetcode")
	defer os.RemoveAll(dir)
	write(filepath.Join(dir, "workflows", "shaped.toml"), toml(times(4, "prompt = 'review {{.item}}'"), "prompt = 'review 4 {{.steps.step0}}'"))
	return l.warmed(func() sample {
		cost, run := l.workflows(l.project, outcome{5, done}, append([]string{"run", "--computer", far, "shaped"}, flags...)...)
		expect(run.Source.Scope == "remote-project" && run.Stats.Tools.Total == 25,
			"the review came from %s, and made %d tool calls", run.Source.Scope, run.Stats.Tools.Total)
		return cost
	})
}

func review(l *lab) {
	l.reportTrips("Review-shaped, the model called by the controller", 15, l.reviewShaped("--model", "here/model"))
	l.reportTrips("Review-shaped, the model on the computer", 7, l.reviewShaped("--model", "there/model"))
}

func writeJob(l *lab) {
	path := l.define("write.toml", toml("allow_write = true\nprompt = 'write'"))
	l.reportTrips("One write job, with its worktree, on 400 files", 6, l.warmed(func() sample {
		return l.changes(l.project, "--computer", far, path)
	}))
}

// changes times a run of one job, which must commit new.txt on a branch.
func (l *lab) changes(dir string, args ...string) sample {
	cost, run := l.workflows(dir, outcome{1, done}, append([]string{"run"}, args...)...)
	patch := string(l.exec(dir, l.binary, "workflows", "diff", run.ID))
	expect(run.Jobs[0].Branch != "" && strings.Contains(patch, "+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n"), "the write job left the patch %q", patch)
	return cost
}
