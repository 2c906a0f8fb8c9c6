package transport

import (
	"path/filepath"

	"github.com/packetflow/packetflow/transport/internal/agentbin"
)

// Resident returns a deputy's link to the computer that it runs on, which takes
// no SSH. stateDir is where the target's state folder is, and build names an agent
// that is installed there. Of the target, only Name, StateDir and Slurm count.
func Resident(target Target, stateDir, build string) *Link {
	registered := target.StateDir
	target.StateDir = stateDir
	if target.Slurm == "" {
		return Local(target.Name, target.StateDir, build, []string{InstalledAgent(target.StateDir, build)})
	}
	gone := agentbin.NewFinder("", nil, nil) // it has none to offer if that agent is removed
	ssh := &SSH{agents: gone, controller: "deputy"}
	return ssh.link(&sshRoute{ssh: ssh, target: target, agent: agentbin.Binary{SHA256: build}, resident: true, registeredDir: registered})
}

// InstalledAgent is the path of an agent's program on its computer.
func InstalledAgent(stateDir, build string) string {
	return filepath.Join(stateDir, "bin", agentbin.Name+"-"+build)
}
