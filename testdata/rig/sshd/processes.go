package sshd

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

func mountNamespace(pid int) string { return fmt.Sprintf("/proc/%d/ns/mnt", pid) }

func (s *Server) endProcesses() error {
	if s.mounts != nil {
		defer s.mounts.Close()
	}
	for limit := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		pids := s.processes()
		_ = s.cmd.Process.Kill()
		<-s.exited
		if len(pids) == 0 {
			return nil
		}
		if time.Now().After(limit) {
			return fmt.Errorf("the SSH server's processes %v did not end", pids)
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// processes lists what the server started. Even a daemon stays in the server's
// mount namespace; where there is none, it is known by its HOME.
func (s *Server) processes() []int {
	var pids []int
	ours := func(pid int) bool {
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		return bytes.Contains(append([]byte{0}, env...), []byte("\x00HOME="+s.Home+"\x00"))
	}
	if namespace, err := s.mounts.Stat(); err == nil {
		ours = func(pid int) bool {
			info, err := os.Stat(mountNamespace(pid))
			return err == nil && os.SameFile(info, namespace)
		}
	} else {
		select {
		case <-s.exited:
		default:
			pids = descendants(s.cmd.Process.Pid)
		}
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() && ours(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func descendants(root int) []int {
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	children := map[int][]int{}
	for line := range bytes.Lines(table) {
		var pid, parent int
		if _, err := fmt.Sscan(string(line), &pid, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[root]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}
