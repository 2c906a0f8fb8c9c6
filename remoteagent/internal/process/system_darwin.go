package process

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// macOS has no subreaper, so an orphan is found by its session or its mark.
const adoptsOrphans = false

const stateZombie = 5

func adoptOrphans() {}

func inviteOOMKiller() (restore func()) { return func() {} }

func list() (all []entry) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, p := range processes {
		if p.Proc.P_stat != stateZombie {
			all = append(all, entry{pid: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid)})
		}
	}
	return all
}

func environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// Program returns the name that a process was started under, or "".
func Program(pid int) string {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(p.Proc.P_comm[:])
}

// Birth tells a live process from every other that has had its pid, on any
// host or boot. It is empty if there is no such process.
func Birth(pid int) string {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(p.Proc.P_pid) != pid || p.Proc.P_stat == stateZombie {
		return ""
	}
	return fmt.Sprintf("%d.%06d", p.Proc.P_starttime.Sec, p.Proc.P_starttime.Usec)
}
