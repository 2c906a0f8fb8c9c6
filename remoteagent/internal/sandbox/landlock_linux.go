package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Level names the kernel's sandbox, and what it fails to stop.
func Level() (name, gap string) {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case err != nil:
		return "Landlock", ""
	case abi < 2:
		gap = "commands can truncate any of your files, and cannot move a file between folders"
	case abi < 3:
		gap = "commands can truncate any of your files"
	}
	return fmt.Sprintf("Landlock ABI %d", abi), gap
}

// Absent says why the kernel has no sandbox, if that shows without trying it.
func Absent() error {
	switch _, err := ll.LandlockGetABIVersion(); {
	case errors.Is(err, unix.EOPNOTSUPP):
		return errors.New("the kernel was started with Landlock turned off")
	case err != nil:
		return errors.New("the kernel has no Landlock")
	}
	return nil
}

// StopsMoves reports whether the sandbox refuses every move between folders.
func StopsMoves() bool {
	abi, err := ll.LandlockGetABIVersion()
	return err == nil && abi < 2
}

// Start starts a program under the policy, and returns its pid. attr must make
// it the leader of a session. The caller stays outside the sandbox, where the
// program cannot signal it.
func (p Policy) Start(path string, args []string, attr *syscall.ProcAttr) (pid int, err error) {
	var nice int
	onSpareThread(func() {
		if p.Nice > 0 {
			nice = lowerThread(p.Nice)
		}
		if err = p.confineThread(); err == nil {
			pid, err = syscall.ForkExec(path, args, attr)
		}
	})
	if errors.Is(err, errNoMounts) { // the shared folders are then only read-only
		p.Private = nil
		return p.Start(path, args, attr)
	}
	if err == nil && nice > 0 {
		go lowerSession(pid, nice)
	}
	return pid, err
}

var errNoMounts = errors.New("the private folders cannot be mounted")

// onSpareThread runs do on a thread that then ends. That is never the main
// thread, which cannot end, and whose rights count as the process's.
func onSpareThread(do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			do()
			return
		}
		onSpareThread(do)
		runtime.UnlockOSThread()
	}()
	<-done
}

func (p Policy) confineThread() error {
	if !p.Confine && !p.Offline {
		return nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up privileges: %w", err)
	}
	// The command must not inherit what AllowMounts gave. A kernel that lacks the call gave nothing.
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	if p.Offline {
		if err := blockNetwork(); err != nil {
			return fmt.Errorf("the network is denied, and this kernel cannot block it (seccomp: %w)", err)
		}
	}
	if !p.Confine {
		return nil
	}
	for _, shared := range p.Private {
		p.makeStandIn(shared)
	}
	ruleset, err := p.ruleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if len(p.Private) > 0 && p.mountPrivate() != nil {
		return errNoMounts
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

// ruleset asks for just the rights that this kernel knows. The library's best
// effort would confine nothing on ABI 1, and say nothing.
func (p Policy) ruleset() (fd int, err error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return -1, fmt.Errorf("the kernel has no Landlock (%w)", err)
	}
	var write, connect landlock.AccessFSSet = ll.AccessFSWriteFile, 0
	var change landlock.AccessFSSet = ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	if abi >= 2 {
		change |= ll.AccessFSRefer
	}
	if abi >= 3 {
		write |= ll.AccessFSTruncate
	}
	if abi >= 9 {
		connect = ll.AccessFSResolveUnix
	}
	config := landlock.Config{HandledAccessFS: write | change | connect | ll.AccessFSMakeChar | ll.AccessFSMakeBlock}

	var rules []landlock.Rule
	grant := func(paths []string, onFile, onDir landlock.AccessFSSet) {
		for _, path := range paths {
			info, err := os.Stat(path)
			access := onFile
			if err == nil && info.IsDir() {
				access = onDir
			}
			if err == nil && access != 0 {
				rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
			}
		}
	}
	grant(p.Writable, write|connect, write|connect|change)
	// A command reaches the sockets that it makes itself with no right to connect,
	// which here would open those that others keep in the shared folder. It needs
	// that right for those of the job's background processes.
	for _, shared := range p.Private {
		grant([]string{p.standIn(shared)}, 0, write|change)
		if connect != 0 {
			grant(p.ownEntries(shared), connect, connect)
		}
	}
	grant(p.Devices, write, write)
	grant(p.Sockets, connect, connect)

	if abi >= 6 {
		scoped := config
		scoped.Scoped = ll.ScopeSignal | ll.ScopeAbstractUnixSocket
		// The library refuses scopes on kernels where they are faulty.
		if fd, _, err = scoped.NewRulesetFD(rules...); err == nil {
			return fd, nil
		}
	}
	if fd, _, err = config.NewRulesetFD(rules...); err == nil && fd < 0 {
		err = errors.New("the Landlock ruleset is empty")
	}
	return fd, err
}
