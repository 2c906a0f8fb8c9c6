package process

import (
	"bytes"
	"os"
	"syscall"
	"time"
)

const (
	// markVariable is in the environment of every supervised process.
	markVariable = "PACKETFLOW_PROCESS"
	// grace is the time between TERM and KILL.
	grace = 2 * time.Second
	// giveUp bounds the wait for a process that is stuck in the kernel.
	giveUp = grace + 8*time.Second
)

// entry is a live process.
type entry struct{ pid, parent, group int }

// endTree ends all that a supervisor has started. childless is closed when the
// supervisor has no child left.
func endTree(leader int, mark string, childless <-chan struct{}) {
	// Most trees are one process group, and need no search.
	ask(-leader)
	if groupWasAll(leader, childless) && adoptsOrphans {
		return
	}
	isChild := func(e entry) bool { return e.parent == os.Getpid() }
	if adoptsOrphans {
		end(leader, childless, isChild)
		return
	}
	end(leader, nil, func(e entry) bool { return isChild(e) || inSession(e.pid, leader) || hasMark(e.pid, mark) })
	select {
	case <-childless:
	case <-time.After(grace):
	}
}

// groupWasAll waits a moment for the leader's group to go, and reports whether
// that left no child. A search reads all of /proc, so many supervisors that
// searched as soon as the computer was slow would make it slower still.
func groupWasAll(leader int, childless <-chan struct{}) bool {
	for range 15 {
		gone := syscall.Kill(-leader, 0) != nil
		select {
		case <-childless:
			return true
		case <-time.After(20 * time.Millisecond):
		}
		if gone {
			break
		}
	}
	return false
}

// Sweep ends the processes of commands that were run with mark, and whose
// supervisor may have died.
func Sweep(mark string) {
	if mark != "" {
		end(0, nil, func(e entry) bool { return hasMark(e.pid, mark) })
	}
}

func hasMark(pid int, mark string) bool {
	return bytes.Contains(environment(pid), []byte(markVariable+"="+mark))
}

// ask sends TERM, and wakes a stopped process to take it.
func ask(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	_ = syscall.Kill(pid, syscall.SIGCONT)
}

// end sends TERM once and later KILL to the family that matches, except that
// askedGroup has had its TERM. It returns when done is closed, or without that
// channel when nothing is found. A search can miss a process that is forking.
func end(askedGroup int, done <-chan struct{}, match func(entry) bool) {
	asked := map[int]bool{}
	for began := time.Now(); time.Since(began) < giveUp; {
		found := family(match)
		if done == nil && len(found) == 0 {
			return
		}
		late := time.Since(began) > grace
		if late && askedGroup != 0 {
			_ = syscall.Kill(-askedGroup, syscall.SIGKILL)
		}
		for _, e := range found {
			if late {
				_ = syscall.Kill(e.pid, syscall.SIGKILL)
			} else if e.group != askedGroup && !asked[e.pid] {
				asked[e.pid] = true
				ask(e.pid)
			}
		}
		select {
		case <-done:
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// family returns the processes that match, and their descendants.
func family(match func(entry) bool) (found []entry) {
	children := map[int][]entry{}
	for _, e := range list() {
		if match(e) {
			found = append(found, e)
		} else {
			children[e.parent] = append(children[e.parent], e)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

// Lingers reports whether any process is left of the commands that were run with mark.
func Lingers(mark string) bool {
	return mark != "" && len(family(func(e entry) bool { return hasMark(e.pid, mark) })) > 0
}
