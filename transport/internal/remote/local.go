package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"

	"golang.org/x/crypto/ssh"
)

// Local is a Client whose commands run on this machine, for a deputy on a
// cluster's login host. It has no SFTP.
func Local() Client {
	c := &localClient{}
	c.open, c.close = context.WithCancel(context.Background())
	return c
}

type localClient struct {
	open  context.Context
	close context.CancelFunc
}

func (c *localClient) Received() uint64 { return 0 }

func (c *localClient) Wait() error {
	<-c.open.Done()
	return nil
}

func (c *localClient) Close() error {
	c.close()
	return nil
}

func (c *localClient) OpenChannel(name string, _ []byte) (ssh.Channel, <-chan *ssh.Request, error) {
	if name != "session" || c.open.Err() != nil {
		return nil, nil, errors.ErrUnsupported
	}
	requests := make(chan *ssh.Request)
	close(requests)
	return &localChannel{client: c}, requests, nil
}

// localChannel is one command. As under sshd, closing it closes the command's
// pipes and sends no signal.
type localChannel struct {
	client                *localClient
	stdin, stdout, stderr *os.File
}

func (c *localChannel) SendRequest(kind string, _ bool, payload []byte) (bool, error) {
	var request struct{ Command string }
	if kind != "exec" || ssh.Unmarshal(payload, &request) != nil {
		return false, nil
	}
	stdin, in, inErr := os.Pipe()
	out, stdout, outErr := os.Pipe()
	errs, stderr, errsErr := os.Pipe()
	c.stdin, c.stdout, c.stderr = in, out, errs
	defer stdin.Close()
	defer stdout.Close()
	defer stderr.Close()
	if err := errors.Join(inErr, outErr, errsErr); err != nil {
		return false, err
	}
	cmd := exec.Command("/bin/sh", "-c", request.Command)
	cmd.Dir, _ = os.UserHomeDir()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	if err := cmd.Start(); err != nil {
		return false, err
	}
	go func() {
		defer context.AfterFunc(c.client.open, func() { _ = c.Close() })()
		_ = cmd.Wait()
	}()
	return true, nil
}

func (c *localChannel) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c *localChannel) Write(p []byte) (int, error) { return c.stdin.Write(p) }
func (c *localChannel) CloseWrite() error           { return c.stdin.Close() }
func (c *localChannel) Stderr() io.ReadWriter       { return c.stderr }

func (c *localChannel) Close() error {
	return errors.Join(c.stdin.Close(), c.stdout.Close(), c.stderr.Close())
}
