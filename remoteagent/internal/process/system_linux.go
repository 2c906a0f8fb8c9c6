package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const adoptsOrphans = true

func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// inviteOOMKiller makes children that start before restore the first to go
// when memory runs out.
func inviteOOMKiller() (restore func()) {
	const path, raise, highest = "/proc/self/oom_score_adj", 500, 1000
	old, _ := os.ReadFile(path)
	score, _ := strconv.Atoi(strings.TrimSpace(string(old)))
	_ = os.WriteFile(path, []byte(strconv.Itoa(min(max(score, 0)+raise, highest))), 0)
	return func() { _ = os.WriteFile(path, old, 0) }
}

// Places in /proc/PID/stat, counted from the field after the name.
const (
	statState   = 0
	statParent  = 1
	statGroup   = 2
	statThreads = 17
	statStart   = 19
)

// stat returns nil for a process that has exited.
func stat(pid int) []string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return nil
	}
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	// A process whose first thread has ended looks like a zombie too.
	if len(fields) <= statStart || fields[statState] == "Z" && fields[statThreads] == "1" {
		return nil
	}
	return fields
}

func list() (all []entry) {
	names, _ := os.ReadDir("/proc")
	for _, name := range names {
		pid, err := strconv.Atoi(name.Name())
		if err != nil {
			continue
		}
		if fields := stat(pid); fields != nil {
			parent, _ := strconv.Atoi(fields[statParent])
			group, _ := strconv.Atoi(fields[statGroup])
			all = append(all, entry{pid: pid, parent: parent, group: group})
		}
	}
	return all
}

func environment(pid int) []byte {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return data
}

// Program returns the name that a process was started under, or "".
func Program(pid int) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	name, _, _ := strings.Cut(string(data), "\x00")
	return name
}

// Birth tells a live process from every other that has had its pid, on any
// host or boot. It is empty if there is no such process.
func Birth(pid int) string {
	fields := stat(pid)
	if fields == nil {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(boot)) + "+" + fields[statStart]
}
