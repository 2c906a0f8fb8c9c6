package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// longJob finds the link linear if a byte of transcript costs no more in a long
// job than in a short one. Sending the history each turn would cost 10 times more.
func longJob(l *lab) {
	l.oneStep("--computer", near)()
	perByte := func(turns int) (bytes int64, ratio float64) {
		path := l.defineScript("turns", fmt.Sprintf("return await agent('read %d', {maxTurns: %[1]d});", turns))
		l.transcript.Store(0)
		cost, run := l.workflows(l.project, outcome{1, done}, "run", "--computer", near, path)
		expect(run.Stats.ModelRequests == int64(turns), "the job took %d turns, and not %d", run.Stats.ModelRequests, turns)
		bytes = cost.sent + cost.received
		return bytes, float64(bytes) / float64(l.transcript.Load())
	}
	turns := l.units(10)
	_, short := perByte(turns)
	bytes, long := perByte(10 * turns)
	l.report(fmt.Sprintf("Link bytes over a %d-turn job", 10*turns), "linear in the transcript",
		fmt.Sprintf("%s: %.2f × its tool results, and %.2f × at %d turns", size(bytes), long, short, turns), long <= short)
}

func agentSize(l *lab) {
	info, err := os.Stat(l.agent)
	must(err)
	l.reportBytes("The agent's file", 9e6, info.Size())

	l.stopDaemons()
	must(os.RemoveAll(filepath.Join(l.box.Home, ".packetflow", "agent", "bin")))
	l.reportBytes("All that is sent in a first deployment and its run", 3.5e6, l.oneStep("--computer", near)().sent)

	l.runs(outcome{4, done}, "--computer", near, l.define("four.toml", toml(times(4, "prompt = 'review {{.item}}'"))))()
	l.rest()
	l.reportBytes("The agent's daemon, resident when idle after four reviewers", 15e6, memory(resident, daemons(l.box.Home)))
}
