package main

import "fmt"

// scale compares n units of work with ten times as many, on the link with no
// latency, which would hide the growth. Each size gets new daemons, whose peak
// memory is added up.
func (l *lab) scale(what string, n, samples int, prepare func(n int) func() sample) {
	var cost [2]sample
	var peak [2]int64
	for i, units := range []int{n, 10 * n} {
		work := prepare(units)
		l.stopDaemons()
		l.oneStep("--computer", near)()
		cost[i] = medians(samples, work)[0]
		peak[i] = memory(peakResident, daemons(l.home, l.box.Home))
	}
	slower := float64(cost[1].wall) / float64(cost[0].wall)
	larger := float64(peak[1]) / float64(peak[0])
	l.report(fmt.Sprintf("From %s to %s %s", count(n), count(10*n), what), "10 × time and memory",
		fmt.Sprintf("time %.1f × (%s to %s), memory %.1f × (%s to %s)",
			slower, duration(cost[0].wall), duration(cost[1].wall), larger, size(peak[0]), size(peak[1])),
		slower <= 10 && larger <= 10)
}

func scaleJobs(l *lab) {
	l.scale("jobs in a run", l.units(200), l.few(), func(n int) func() sample {
		return l.runs(outcome{n, done}, "--computer", near, l.agents(n))
	})
}

func scaleEvents(l *lab) {
	l.scale("tool calls in a job", 10*l.units(20), l.few(), func(n int) func() sample {
		path := l.define("calls.toml", toml(fmt.Sprintf("prompt = 'peek %d'", n)))
		return func() sample {
			// In the usual window the larger job would be summarised, and the two would not compare.
			cost, run := l.workflows(l.project, outcome{1, done}, "run", "--computer", near, "--model", "roomy/model", path)
			expect(run.Stats.Tools.Total == n, "the job made %d tool calls, and not %d", run.Stats.Tools.Total, n)
			return cost
		}
	})
}

func scaleFiles(l *lab) {
	path := l.define("change.toml", toml("allow_write = true\nprompt = 'change'"))
	l.scale("files: a sync, a worktree, a search and a commit", l.units(1000), l.few(), func(n int) func() sample {
		dir := l.checkout(n)
		l.workflows(dir, outcome{jobs: 1}, "run", "--computer", nearCopy, l.define("first.toml", toml(shellStep("true"))))
		return func() sample {
			edit(dir)
			return l.changes(dir, "--computer", nearCopy, "--sync", path)
		}
	})
}
