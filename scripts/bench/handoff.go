package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/packetflow/packetflow/controller/api"
)

// handOff times the work of two other benchmarks, handed off and followed to the end.
func handOff(l *lab) {
	defer l.stopDaemons() // so that no later row counts the deputy
	steps := l.runs(outcome{jobs: 10}, "--computer", far, "--hand-off", l.tenShellSteps())
	l.reportTrips("Ten `shell` steps in a row, handed off", 7, warmed(l.samples, steps))
	l.reportTrips("Review-shaped, handed off with a sent key", 8, l.reviewHandedOff(l.samples))
}

func (l *lab) reviewHandedOff(n int) sample {
	return l.reviewShaped(n, "--model", "keyed/model", "--hand-off", "--send-key")
}

// firstHandOff times one step, on a computer that has its agent and has never had a deputy.
func (l *lab) firstHandOff(computer string) sample {
	cost := l.oneStep("--computer", computer, "--hand-off")()
	expect(cost.sent > 1e6, "a first hand-off sent only %d bytes", cost.sent)
	return cost
}

func deputySize(l *lab) {
	defer l.stopDaemons()
	info, err := os.Stat(l.deputy)
	must(err)
	l.note("The deputy's file", size(info.Size()))

	l.stopDaemons()
	must(os.RemoveAll(filepath.Join(l.box.Home, ".packetflow")))
	l.oneStep("--computer", near)()
	l.note("All that is sent in a first hand-off and its run", size(l.firstHandOff(near).sent))

	status := decode[api.ComputerStatus](l.exec(l.project, l.binary, "--json", "computers", "status", near))
	expect(status.Deputy != nil, "the computer has no deputy")
	deputy := []int{status.Deputy.PID}
	rested := func() string {
		l.rest()
		return size(memory(resident, deputy))
	}
	l.note("The deputy, resident when idle after one step", rested())

	n := l.units(1000)
	l.runs(outcome{n, done}, "--computer", near, "--hand-off", l.agents(n))()
	l.note(fmt.Sprintf("The deputy, resident at its peak in a script of %s agents", count(n)),
		fmt.Sprintf("%s, and %s when idle again", size(memory(peakResident, deputy)), rested()))
}
