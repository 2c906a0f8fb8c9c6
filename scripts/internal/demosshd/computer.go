package demosshd

import (
	"strconv"
	"syscall"
	"time"
)

// nothingOfTheUsers is an SSH configuration that keeps their keys and known hosts out of a login.
const nothingOfTheUsers = "IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile /dev/null\n"

// AddArgs are the arguments that have packetflow register the server as a computer.
func (s *Server) AddArgs(computer, root string) []string {
	return []string{
		"computers", "add", computer, "demo@127.0.0.1", "--port", strconv.Itoa(s.Port), "--root", root,
		"--identity", s.Identity, "--fingerprint", s.Fingerprint, "--ssh-config", s.sshConfig,
	}
}

// EndDaemon ends a process that outlives Close, such as an agent. It waits
// only so long, since an orphan that nothing reaps never goes.
func EndDaemon(pid int) {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	limit := time.Now().Add(10 * time.Second)
	for syscall.Kill(pid, 0) == nil && time.Now().Before(limit) {
		time.Sleep(5 * time.Millisecond)
	}
}
