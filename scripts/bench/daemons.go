package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/testdata/rig/world"
)

// daemons are the controller and the agents that have one of these homes.
func daemons(homes ...string) (pids []int) {
	for pid, args := range world.Processes(homes...) {
		if strings.Contains(args, " serve ") || strings.Contains(args, " __controller") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// stopDaemons leaves both ends as they are after a long rest.
func (l *lab) stopDaemons() {
	l.exec(l.project, l.binary, "controller", "stop")
	for _, pid := range daemons(l.home, l.box.Home) {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	l.await("the daemons to exit", func() bool { return len(daemons(l.home, l.box.Home)) == 0 })
}

// endProcesses ends all that runs with this home, which is one of the lab's.
func endProcesses(home string) error {
	for pid := range world.Processes(home) {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	for limit := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		left := world.Processes(home)
		if len(left) == 0 {
			return nil
		}
		if time.Now().After(limit) {
			return fmt.Errorf("these processes did not end: %v", left)
		}
	}
}

// cpuTime adds up the time of these processes, of the children that they have
// waited for, and of this process's own such children.
func cpuTime(pids []int) time.Duration {
	var own syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &own))
	total := time.Duration(own.Utime.Nano() + own.Stime.Nano())
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // one that is gone counts nothing
		const utime, tick = 11, 10 * time.Millisecond             // then stime, cutime and cstime
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > utime+4 {
			for _, field := range fields[utime : utime+4] {
				ticks, err := strconv.Atoi(field)
				must(err)
				total += time.Duration(ticks) * tick
			}
		}
	}
	return total
}

// The fields of /proc/PID/status that memory adds up.
const (
	resident     = "VmRSS:"
	peakResident = "VmHWM:"
)

func memory(field string, pids []int) (total int64) {
	expect(len(pids) > 0, "no daemon is running")
	for _, pid := range pids {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		must(err)
		_, rest, _ := strings.Cut(string(status), field)
		var kib int64
		_, err = fmt.Sscan(rest, &kib)
		must(err)
		total += kib << 10
	}
	return total
}
