package process

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

// idleTime is short, since an idle supervisor holds a few megabytes.
const idleTime = 2 * time.Second

// Pool keeps supervisors between commands, since starting one costs several
// times what a short command does. The zero Pool is ready to use.
type Pool struct {
	mu   sync.Mutex
	idle []*supervisor
}

// supervisor is the daemon's hold on one.
type supervisor struct {
	cmd     *exec.Cmd
	control *net.UnixConn
	expiry  *time.Timer // while it is idle
	// mounts says that it was started for commands with private folders. Others
	// stay out of its user namespace, where sudo in an rc file would fail.
	mounts bool
}

func (s *supervisor) dismiss() {
	_ = s.control.Close()
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

func (p *Pool) put(s *supervisor) {
	if p == nil {
		s.dismiss()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
	s.expiry = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, s); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			go s.dismiss()
		}
	})
}

// take returns the supervisor of one kind that was put last, or nil.
func (p *Pool) take(mounts bool) *supervisor {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, s := range slices.Backward(p.idle) {
		if s.mounts == mounts {
			p.idle = slices.Delete(p.idle, i, i+1)
			s.expiry.Stop()
			return s
		}
	}
	return nil
}

// engage hands an order to an idle supervisor, or else to a new one. An order
// that could not be sent whole has not been carried out.
func (r Runner) engage(o order, stdio []*os.File) (*supervisor, error) {
	mounts := len(o.Policy.Private) > 0
	for s := r.Idle.take(mounts); s != nil; s = r.Idle.take(mounts) {
		if o.send(s.control, stdio) == nil {
			return s, nil
		}
		s.dismiss() // something has killed it
	}
	s, err := r.start(mounts)
	if err != nil && mounts { // the kernel refuses a user namespace, so the command does without
		s, err = r.start(false)
	}
	if err != nil {
		return nil, err
	}
	if err := o.send(s.control, stdio); err != nil {
		s.dismiss()
		return nil, err
	}
	return s, nil
}

func (r Runner) start(mounts bool) (*supervisor, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer ours.Close()
	defer theirs.Close()
	control, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(r.Self[0], slices.Concat(r.Self[1:], []string{Subcommand})...)
	if r.Self[0] == "/proc/self/exe" {
		cmd.Args[0] = os.Args[0] // what ps shows
	}
	cmd.Env = []string{"GOMAXPROCS=2"}
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{theirs}
	// Its own group spares it from a signal to the daemon's.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if mounts {
		sandbox.AllowMounts(cmd.SysProcAttr)
	}
	if err := cmd.Start(); err != nil {
		_ = control.Close()
		return nil, err
	}
	return &supervisor{cmd: cmd, control: control.(*net.UnixConn), mounts: mounts}, nil
}
