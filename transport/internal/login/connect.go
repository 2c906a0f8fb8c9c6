package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// maxJumps ends a ProxyJump that leads back to itself.
const maxJumps = 8

// route places a host in a chain of jump hosts.
type route struct {
	depth int    // 0 for the computer itself
	jumps string // the hosts before this one, where a longer ProxyJump named it
}

// counted is a connection that counts the bytes read from it.
type counted struct {
	net.Conn
	received atomic.Uint64
}

func (c *counted) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.received.Add(uint64(n))
	return n, err
}

// pipe carries one connection: TCP, a jump host's channel or a ProxyCommand.
type pipe struct {
	net.Conn
	proxy  *process
	close  func()
	failed atomic.Pointer[error]
}

func (p *pipe) Read(data []byte) (int, error) {
	n, err := p.Conn.Read(data)
	return n, p.note(err)
}

func (p *pipe) Write(data []byte) (int, error) {
	n, err := p.Conn.Write(data)
	return n, p.note(err)
}

func (p *pipe) note(err error) error {
	if err != nil {
		p.failed.CompareAndSwap(nil, &err)
	}
	return err
}

// err is the first error of a read or a write.
func (p *pipe) err() error {
	if err := p.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (a *attempt) jumps() string { return cmp.Or(a.via.jumps, a.get("proxyjump")) }

// onlyOpenSSHConnects reports whether the configuration asks for a kind of connection that connect cannot make.
func (a *attempt) onlyOpenSSHConnects() bool {
	source := a.get("bindaddress")
	return a.on("proxyusefdpass") || a.get("bindinterface") != "" || source != "" && net.ParseIP(source) == nil
}

func (a *attempt) connect(ctx context.Context) (*pipe, error) {
	if jumps := a.jumps(); jumps != "" {
		return a.connectByJump(ctx, jumps)
	}
	if line := a.get("proxycommand"); line != "" {
		return a.connectByCommand(ctx, line)
	}
	network := map[string]string{"inet": "tcp4", "inet6": "tcp6"}[a.get("addressfamily")]
	var dialer net.Dialer
	if source := net.ParseIP(a.get("bindaddress")); source != nil {
		dialer.LocalAddr = &net.TCPAddr{IP: source}
	}
	conn, err := dialer.DialContext(ctx, cmp.Or(network, "tcp"), a.hostPort())
	if err != nil {
		var op *net.OpError
		if errors.As(err, &op) {
			err = op.Err
		}
		return nil, fail(ErrNetwork, "cannot reach %s: %v; check that it is on and that `%s` works", a.hostPort(), err, a.given.sshCommand())
	}
	return &pipe{Conn: conn, close: func() { _ = conn.Close() }}, nil
}

// connectByJump logs in to the last jump host, which reaches the ones before it.
func (a *attempt) connectByJump(ctx context.Context, jumps string) (*pipe, error) {
	if a.via.depth == maxJumps {
		return nil, fail(ErrNeedsPerson, "ProxyJump leads through more than %d hosts; look for a loop in your SSH configuration", maxJumps)
	}
	if a.jump == nil {
		last := strings.LastIndex(jumps, ",")
		hop, err := parseJump(a.expand(jumps[last+1:], a.auth))
		if err != nil {
			return nil, fail(ErrNeedsPerson, "cannot read ProxyJump %s; write it as user@host:port", jumps)
		}
		hop.SSHConfig = a.endpoint.SSHConfig
		resume := a.clock.pause() // the jump host has its own
		a.jump, err = a.dialer.dial(ctx, hop, a.auth, route{a.via.depth + 1, jumps[:max(last, 0)]})
		resume()
		if err != nil && a.via.depth == 0 {
			return nil, fmt.Errorf("on the way to %s: %w", a.alias, err)
		} else if err != nil {
			return nil, err
		}
	}
	jump := a.jump
	conn, err := jump.DialContext(ctx, "tcp", a.hostPort())
	if err != nil {
		return nil, fail(ErrNetwork, "the jump host %s cannot reach %s: %v; check that `%s` works",
			jump.Address, a.hostPort(), err, a.given.sshCommand())
	}
	// A channel closes only when the jump host agrees, so a silent one is dropped.
	context.AfterFunc(ctx, func() {
		if !a.established.Load() {
			_ = jump.Close()
		}
	})
	return &pipe{Conn: conn, close: func() { _ = conn.Close() }}, nil
}

func parseJump(text string) (Endpoint, error) {
	var hop Endpoint
	text = strings.TrimPrefix(text, "ssh://")
	if at := strings.LastIndex(text, "@"); at >= 0 {
		hop.User, text = text[:at], text[at+1:]
	}
	address, err := url.Parse("ssh://" + text)
	if err != nil {
		return hop, err
	}
	hop.Host = address.Hostname()
	hop.Port, err = strconv.Atoi(cmp.Or(address.Port(), "0"))
	return hop, err
}

func (a *attempt) connectByCommand(ctx context.Context, line string) (*pipe, error) {
	env, err := a.relayPrompts(ctx)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, a.programFailed("the ProxyCommand", err.Error())
	}
	defer theirs.Close()
	proxy, err := startProcess(func(ctx context.Context) *exec.Cmd {
		cmd := command(ctx, env, cmp.Or(a.auth.getenv("SHELL"), "/bin/sh"), "-c", "exec "+a.expand(line, Auth{}))
		cmd.Stdin, cmd.Stdout = theirs, theirs
		return cmd
	})
	if err != nil {
		_ = ours.Close()
		return nil, a.programFailed("the ProxyCommand", err.Error())
	}
	return &pipe{Conn: ours, proxy: proxy, close: func() {
		_ = ours.Close()
		proxy.stop()
	}}, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "proxy"), os.NewFile(uintptr(fds[1]), "proxy")
	defer file.Close()
	if ours, err = net.FileConn(file); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}
