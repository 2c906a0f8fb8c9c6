// Package sandbox decides what a job's commands may write and reach, and has
// the kernel enforce it: Landlock and seccomp on Linux, Seatbelt on macOS.
package sandbox

// Policy is what one command may do. The zero Policy confines nothing.
type Policy struct {
	// Confine lets the command write only at or below the paths in Writable.
	Confine  bool
	Writable []string
	// Devices may be written, but nothing may be made or removed there.
	Devices []string
	// Sockets are unix sockets, or their folders, that it may reach besides
	// those in Writable.
	Sockets []string
	// Offline denies it the network, loopback included.
	Offline bool
}
