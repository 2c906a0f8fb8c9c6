package process

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Limits are what rc files set with umask and ulimit, and children inherit.
type Limits struct {
	Umask int
	// Soft has the soft limit of each of the resources.
	Soft map[int]uint64
}

// resources leaves out the limits on memory and time, which would end the
// supervisor that adopted them.
var resources = []int{unix.RLIMIT_NOFILE, unix.RLIMIT_STACK, unix.RLIMIT_MEMLOCK, unix.RLIMIT_NPROC, unix.RLIMIT_CORE}

// OwnLimits returns those that this process was started with. No other
// goroutine may make a file meanwhile.
func OwnLimits() Limits {
	limits := Limits{Umask: syscall.Umask(0), Soft: map[int]uint64{}}
	syscall.Umask(limits.Umask)
	for _, resource := range resources {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil {
			limits.Soft[resource] = limit.Cur
		}
	}
	// Go raises its own limit on open files, and only its children get the old one.
	out, _ := exec.Command("/bin/sh", "-c", "ulimit -S -n").Output()
	if files, err := strconv.ParseUint(strings.TrimSpace(string(out)), 10, 64); err == nil {
		limits.Soft[unix.RLIMIT_NOFILE] = files
	}
	return limits
}

// adopt gives this process the limits, as far as its hard ones allow. l may be nil.
func (l *Limits) adopt() {
	if l == nil {
		return
	}
	syscall.Umask(l.Umask)
	for resource, soft := range l.Soft {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil {
			limit.Cur = min(soft, limit.Max)
			_ = syscall.Setrlimit(resource, &limit) // the command then keeps the daemon's
		}
	}
}
