// Package sandbox decides what a job's commands may write and reach, and has
// the kernel enforce it: Landlock, seccomp and a mount namespace on Linux,
// Seatbelt on macOS.
package sandbox

import "github.com/packetflow/packetflow/jobs"

// Switch is the variable that, set to "off", makes a computer count as one with
// no sandbox. Commands then need the permission to run unconfined.
const Switch = "PACKETFLOW_SANDBOX"

// turnOff is the last resort for a program that no grant can help.
const turnOff = `To do without the sandbox, set env.` + Switch + ` = "off" ` +
	`and policy.unconfined = "allow" under ` + jobs.ComputerTable + ` in config.toml`

// NoMoves says what StopsMoves means to the user.
const NoMoves = "before Linux 5.19 the sandbox lets no command move a file between folders, as rustc and some installers must. " + turnOff

// MaxNice is the lowest priority that a process can have.
const MaxNice = 19

// Policy is what one command may do. The zero Policy confines nothing.
type Policy struct {
	// Confine lets the command write only at or below the paths in Writable.
	Confine  bool
	Writable []string
	// Guarded are folders that no general rule may open, such as the project.
	Guarded []string
	// Devices may be written, but nothing may be made or removed there.
	Devices []string
	// Sockets are unix sockets, or their folders, that it may reach besides
	// those in Writable.
	Sockets []string
	// Private are shared folders, such as /tmp, that the command may add to. It
	// sees their entries read-only, and what it adds is kept in Keep instead.
	Private []string
	// Keep is the job's own folder, which the command cannot write directly.
	Keep string
	// Stock, if set, is a folder on Keep's file system that outlasts the job, and
	// makes Private folders quicker to set up.
	Stock string
	// Offline denies it the network, loopback included.
	Offline bool
	// Nice is how far below the agent's its priority lies.
	Nice int
}
