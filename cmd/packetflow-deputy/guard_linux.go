package main

import "golang.org/x/sys/unix"

// guardMemory keeps a sent key out of core dumps, and away from the user's other processes.
func guardMemory() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
