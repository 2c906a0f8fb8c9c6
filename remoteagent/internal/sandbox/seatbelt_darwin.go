package sandbox

import (
	"slices"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Level names the kernel's sandbox, and what it fails to stop.
func Level() (name, gap string) { return "Seatbelt", "" }

// Absent says why the kernel has no sandbox, if that shows without trying it.
func Absent() error { return nil }

// StopsMoves reports whether the sandbox refuses every move between folders.
func StopsMoves() bool { return false }

// AllowMounts does nothing, since macOS cannot make a folder private.
func AllowMounts(*syscall.SysProcAttr) {}

// Start starts a program under the policy, and returns its pid. attr must make
// it the leader of a session.
func (p Policy) Start(path string, args []string, attr *syscall.ProcAttr) (pid int, err error) {
	if p.Confine || p.Offline {
		path, args = sandboxExec, slices.Concat([]string{sandboxExec}, p.seatbeltOptions(), []string{path}, args[1:])
	}
	pid, err = syscall.ForkExec(path, args, attr)
	if err == nil && p.Nice > 0 {
		own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
		_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, min(own+p.Nice, MaxNice)) // it may have exited
	}
	return pid, err
}
