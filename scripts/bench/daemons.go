package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/testdata/rig/world"
)

// daemons are the controller, the agents and the deputy that have one of these homes.
func daemons(homes ...string) (pids []int) {
	for pid, args := range world.Processes(homes...) {
		if strings.Contains(args, " serve ") || strings.Contains(args, " __controller") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// running counts the processes on the computer that have this command line.
func (l *lab) running(command string) (found int) {
	for _, args := range world.Processes(l.box.Home) {
		if args == command+" " {
			found++
		}
	}
	return found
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

// withChildren adds the live children of these processes.
func withChildren(pids []int) []int {
	for _, pid := range pids {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
		for _, path := range lists {
			list, _ := os.ReadFile(path) // a thread may have ended
			for word := range strings.FieldsSeq(string(list)) {
				child, err := strconv.Atoi(word)
				must(err)
				pids = append(pids, child)
			}
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// cpuTime adds up the time of these processes and their children, and of the
// children that this process has waited for.
func cpuTime(pids []int) time.Duration {
	var own syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &own))
	total := time.Duration(own.Utime.Nano() + own.Stime.Nano())
	for _, pid := range withChildren(pids) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			continue // it has gone
		}
		var used unix.Timespec
		clock := int32(^pid<<3 | 2) // what clock_getcpuclockid gives for the process
		if unix.ClockGettime(clock, &used) != nil {
			continue
		}
		// Of the fields after the program's name, these two are the ticks of the children that it has waited for.
		const cutime, cstime, tick = 13, 14, 10 * time.Millisecond
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		var user, system time.Duration
		_, err = fmt.Sscan(fields[cutime]+" "+fields[cstime], &user, &system)
		must(err)
		total += time.Duration(used.Nano()) + (user+system)*tick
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
