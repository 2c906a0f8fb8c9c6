package demosshd

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// session runs one command or one SFTP server, until either side closes.
func (s *Server) session(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	started := false
	for request := range requests {
		var argument struct{ Text string }
		var run func() int
		switch {
		case started || ssh.Unmarshal(request.Payload, &argument) != nil:
		case request.Type == "exec":
			run = func() int { return s.exec(ctx, channel, argument.Text) }
		case request.Type == "subsystem" && argument.Text == "sftp":
			run = func() int { return s.sftp(channel) }
		}
		_ = request.Reply(run != nil, nil)
		if run != nil {
			started = true
			s.workers.Go(func() {
				status := struct{ Code uint32 }{uint32(run())}
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(status))
				_ = channel.Close()
			})
		}
	}
}

func (s *Server) exec(ctx context.Context, channel ssh.Channel, line string) int {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.Env = s.Home, s.env
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second // for a child that keeps the output open
	// A pipe, or Wait would last until the client closed its input.
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		fmt.Fprintln(channel.Stderr(), err)
		return 127
	}
	s.workers.Go(func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	})
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode() & 0xff // 255 after a signal
}

func (s *Server) sftp(channel ssh.Channel) int {
	server, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(s.Home))
	if err == nil {
		err = server.Serve()
	}
	if err != nil {
		return 1
	}
	return 0
}
