// Package sshd runs a real OpenSSH or Dropbear server on loopback, from a temp
// folder, with keys, an account and a home folder of its own. Tests start it
// through package sshdtest.
package sshd

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ErrUnavailable means that this machine cannot run the server as asked.
var ErrUnavailable = errors.New("not available on this machine")

// Path is the PATH of a session.
const Path = "/usr/bin:/bin"

// Options vary a server. The zero value is OpenSSH with its default limits,
// which lets the current user in by key alone.
type Options struct {
	Dropbear bool
	// Config lines win over the rig's own in sshd_config. OpenSSH only.
	Config []string
	NoSFTP bool
	// Env holds NAME=VALUE pairs for every session. Dropbear sets its own PATH.
	Env []string
	// Shell is the path of the login shell; bash by default.
	Shell string
	// Unprivileged gives sessions a user id other than root's.
	Unprivileged bool
	// Password lets the account log in with the constant Password. In OpenSSH,
	// "KbdInteractiveAuthentication yes" and "UsePAM yes" then ask for it too.
	Password bool
}

// Server is a running server.
type Server struct {
	Host string // 127.0.0.1
	Port int
	User string
	UID  int
	// Identity is the path of a private key that may log in.
	Identity string
	// HostKey is the ed25519 host key in authorized_keys form. OpenSSH has an
	// ECDSA key too, as a real server does.
	HostKey     string
	Fingerprint string
	// Home is the HOME and the working folder of a session.
	Home string
	// Dir holds the server's files, Home among them, until Close.
	Dir string

	opts     Options
	isolated bool // has a mount namespace, and so its own accounts
	cmd      *exec.Cmd
	exited   chan struct{}
	mounts   *os.File // held open so that the namespace's id is not reused
	closing  sync.Once
}

// Start returns once the server listens.
func Start(opts Options) (*Server, error) {
	// Not TMPDIR, which may be too long for a socket or closed to another user.
	dir, err := os.MkdirTemp("/tmp", "sshd")
	if err != nil {
		return nil, err
	}
	s := &Server{Host: "127.0.0.1", Dir: dir, Home: filepath.Join(dir, "home"), opts: opts}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start() error {
	if err := s.makeAccount(); err != nil {
		return err
	}
	if err := s.makeKeys(); err != nil {
		return err
	}
	command := s.openSSH
	if s.opts.Dropbear {
		command = s.dropbear
	}
	// Another process may take the port before the server binds it.
	for range 5 {
		free, err := net.Listen("tcp", s.Host+":0")
		if err != nil {
			return err
		}
		s.Port = free.Addr().(*net.TCPAddr).Port
		_ = free.Close()
		argv, err := command()
		if err != nil {
			return err
		}
		up, err := s.launch(argv)
		if up || err != nil {
			return err
		}
	}
	return fmt.Errorf("the SSH server did not start:\n%s", s.Log())
}

func (s *Server) launch(argv []string) (up bool, err error) {
	log, err := os.OpenFile(s.path("log"), os.O_CREATE|os.O_TRUNC|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	if s.isolated {
		argv = isolate(s.mountScript(), argv)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=" + Path}
	if s.opts.Dropbear {
		cmd.Env = append(cmd.Env, s.opts.Env...)
	}
	cmd.Dir, cmd.Stderr = s.Dir, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return false, err
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	limit := time.After(time.Minute)
	for {
		// Each server says this only once it has bound its port.
		if text := s.Log(); strings.Contains(text, "Server listening") || strings.Contains(text, "Not backgrounding") {
			if s.isolated {
				s.mounts, err = os.Open(mountNamespace(cmd.Process.Pid))
			}
			return true, err
		}
		select {
		case <-exited:
			return false, nil
		case <-limit:
			return false, fmt.Errorf("the SSH server did not start:\n%s", s.Log())
		case <-time.After(3 * time.Millisecond):
		}
	}
}

// Addr is the server's host:port.
func (s *Server) Addr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// Log is what the server has logged so far.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.path("log"))
	return string(text)
}

// Connections counts the TCP connections that the server has accepted.
func (s *Server) Connections() int {
	if s.opts.Dropbear {
		return strings.Count(s.Log(), "Child connection from ")
	}
	return strings.Count(s.Log(), "Connection from ")
}

// Close ends the server, its sessions and the daemons that they left, and
// removes Dir.
func (s *Server) Close() (err error) {
	s.closing.Do(func() {
		if s.cmd != nil {
			err = s.endProcesses()
		}
		err = errors.Join(err, os.RemoveAll(s.Dir))
	})
	return err
}

func (s *Server) path(name string) string { return filepath.Join(s.Dir, name) }

// find returns the first of the programs that is installed.
func find(names ...string) (string, error) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is %w", filepath.Base(names[0]), ErrUnavailable)
}
