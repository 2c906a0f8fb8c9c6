package login

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// command prepares a program that has only env, no terminal to prompt on, and
// a process group that ends with ctx.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{}, env...) // nil would mean our own
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

// tether ends cmd's group when this process dies, even by SIGKILL: a shell in
// the group waits on a pipe that only this process holds open.
func tether(cmd *exec.Cmd) *exec.Cmd {
	const script = `exec 3<&0 </dev/null; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" 3<&-`
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, "sh"}, cmd.Args...)
	if _, err := cmd.StdinPipe(); err != nil {
		cmd.Err = err
	}
	return cmd
}

// process is a program that carries a connection, and so outlives Dial.
type process struct {
	stderr tail
	exited chan struct{}
	kill   context.CancelFunc
}

func startProcess(prepare func(context.Context) *exec.Cmd) (*process, error) {
	ctx, kill := context.WithCancel(context.Background())
	p := &process{exited: make(chan struct{}), kill: kill}
	cmd := prepare(ctx)
	cmd.Stderr = &p.stderr
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	go func() {
		_ = cmd.Wait()
		_ = cmd.Cancel() // whatever it left in its group
		close(p.exited)
	}()
	return p, nil
}

func (p *process) stop() {
	p.kill()
	<-p.exited
}

// tail keeps the end of what a program writes.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-400):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSuffix(strings.Join(strings.Fields(string(t.text)), " "), ".")
}
