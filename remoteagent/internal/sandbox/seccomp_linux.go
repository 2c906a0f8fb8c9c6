package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// blockNetwork lets this thread and its children make only unix and netlink
// sockets. Landlock's own network rules need a recent kernel, and pass over
// every protocol but TCP and UDP.
func blockNetwork() error {
	const (
		// Offsets in seccomp_data, on a little-endian machine.
		callNumber, architecture, firstArgument = 0, 4, 16
		x32Calls                                = 0x40000000
	)
	native := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		native = unix.AUDIT_ARCH_AARCH64
	}
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, yes, no uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
	}
	// A jump counts the lines that it skips.
	filter := []unix.SockFilter{
		load(architecture),
		jump(unix.BPF_JEQ, native, 0, 7),
		load(callNumber),
		jump(unix.BPF_JGE, x32Calls, 5, 0),
		jump(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, 4, 0), // a ring can make sockets too
		jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 4),
		load(firstArgument),
		jump(unix.BPF_JEQ, unix.AF_UNIX, 2, 0),
		jump(unix.BPF_JEQ, unix.AF_NETLINK, 1, 0),
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
