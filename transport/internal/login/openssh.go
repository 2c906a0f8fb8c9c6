package login

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// openSSH has the user's ssh log in as a ControlMaster of our own, which
// accepts the trusted host key and no other.
func (a *attempt) openSSH(ctx context.Context) (*Conn, error) {
	env, err := a.relayPrompts(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := a.scratchDir()
	if err != nil {
		return nil, err
	}
	if a.trust.key == nil {
		if err := a.checkKeyByOpenSSH(ctx, env, dir); err != nil {
			return nil, err
		}
	} else if err := a.trust.check(ctx, a.trust.key); err != nil { // it may be revoked
		return nil, err
	}
	hostKey, _ := a.trust.accepted()
	pin, socket := filepath.Join(dir, "pin"), filepath.Join(dir, "master")
	if err := os.WriteFile(pin, []byte("* "+hostKey+"\n"), 0o600); err != nil {
		return nil, a.programFailed("ssh", err.Error())
	}
	args := a.sshOptions(pin, "StrictHostKeyChecking=yes", "ControlMaster=yes", "ControlPath="+socket)
	for _, path := range a.identities() {
		if exists(path) {
			args = append(args, "-i", path)
		}
	}
	master, err := startProcess(func(ctx context.Context) *exec.Cmd { return tether(a.command(ctx, env, args...)) })
	if err != nil {
		return nil, a.programFailed("ssh", err.Error())
	}
	// ssh makes the socket once it has logged in.
	for ticker := time.Tick(5 * time.Millisecond); !exists(socket); {
		select {
		case <-ticker:
		case <-ctx.Done():
			master.stop()
			return nil, ctx.Err()
		case <-master.exited:
			said := master.stderr.String()
			if strings.Contains(said, "Host key verification failed") {
				err = a.checkKeyByOpenSSH(ctx, env, dir) // names both keys
			}
			return nil, cmp.Or(err, a.programFailed("ssh", said))
		}
	}
	conn, err := attach(ctx, socket)
	if err != nil {
		master.stop()
		return nil, a.programFailed("ssh", cmp.Or(master.stderr.String(), err.Error()))
	}
	conn.Method = "OpenSSH's own client"
	conn.release = master.stop
	return conn, nil
}

// sshOptions make ssh trust only knownHosts, and do nothing but log in.
func (a *attempt) sshOptions(knownHosts string, extra ...string) []string {
	options := slices.Concat(extra, []string{
		"UserKnownHostsFile=" + knownHosts, "GlobalKnownHostsFile=" + os.DevNull,
		"VerifyHostKeyDNS=no", "NoHostAuthenticationForLocalhost=no", "LogLevel=ERROR",
	})
	if a.get("knownhostscommand") != "" {
		options = append(options, "KnownHostsCommand=none")
	}
	return append(a.quietOptions(options...), "-N")
}

// quietOptions adds to options what keeps ssh from doing anything on the side.
func (a *attempt) quietOptions(options ...string) (args []string) {
	options = append(options,
		"UpdateHostKeys=no", "CheckHostIP=no", "ControlPersist=no", "ClearAllForwardings=yes",
		"ForwardAgent=no", "ForwardX11=no", "PermitLocalCommand=no", "RemoteCommand=none", "IdentityFile=none")
	// Not every ssh knows these, but one that has them set does.
	for _, name := range []string{"gssapikeyexchange", "forkafterauthentication"} {
		if a.get(name) != "" {
			options = append(options, name+"=no")
		}
	}
	if a.via.jumps != "" {
		options = append(options, "ProxyJump="+a.via.jumps)
	}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return args
}

// checkKeyByOpenSSH learns the key of a host that only ssh can talk to, without
// logging in, and judges it like any other.
func (a *attempt) checkKeyByOpenSSH(ctx context.Context, env []string, dir string) error {
	seen := filepath.Join(dir, "seen")
	var stderr tail
	cmd := a.command(ctx, env, a.sshOptions(seen, "StrictHostKeyChecking=accept-new", "ControlPath=none", "PreferredAuthentications=none")...)
	cmd.Stderr = &stderr
	_ = cmd.Run()
	text, _ := os.ReadFile(seen)
	_, _, key, _, _, err := ssh.ParseKnownHosts(text)
	if err != nil {
		return a.programFailed("ssh", stderr.String())
	}
	if err := a.trust.check(ctx, key); !errors.Is(err, errOtherKey) {
		return err
	}
	return a.trust.wrongFingerprint()
}

// masterIsUp reports whether the user has a ControlMaster for this host.
func (a *attempt) masterIsUp() bool {
	conn, err := net.DialTimeout("unix", a.path(a.get("controlpath")), time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// borrowMaster shares the user's own connection. A master cannot say which
// host key it saw, so this follows a handshake of ours with the same address.
func (a *attempt) borrowMaster(ctx context.Context) (*Conn, error) {
	a.closeJump()
	socket := a.path(a.get("controlpath"))
	conn, err := attach(ctx, socket)
	if err != nil {
		return nil, fail(ErrNetwork, "cannot use the ControlMaster at %s: %v; end it with `%s`", socket, err, a.given.sshCommand("-O", "exit"))
	}
	conn.Method = "ControlMaster " + socket
	conn.reentry = borrowed
	return conn, nil
}

func attach(ctx context.Context, socket string) (*Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	carrier := &counted{Conn: conn}
	client, channels, requests, err := ssh.NewControlClientConn(carrier)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Conn{Client: ssh.NewClient(muxConn{client}, channels, requests), carrier: carrier, release: func() {}}, nil
}

// muxConn is a connection through a ControlMaster, which hangs up on a client
// that sends it a global request such as a keepalive.
type muxConn struct{ ssh.Conn }

// SendRequest gets the server's refusal another way: by asking for a type of
// channel that does not exist.
func (c muxConn) SendRequest(name string, wantReply bool, _ []byte) (bool, []byte, error) {
	if !wantReply {
		return false, nil, nil
	}
	var refusal *ssh.OpenChannelError
	if _, _, err := c.OpenChannel(name, nil); !errors.As(err, &refusal) {
		return false, nil, err
	}
	return false, nil, nil
}

// programFailed classes a failure by what ssh said, since it exits 255 for all.
func (a *attempt) programFailed(program, said string) error {
	class := ErrNetwork
	switch {
	case strings.Contains(said, "Host key verification failed"):
		class = ErrUntrusted
	case strings.Contains(said, "Permission denied ("), strings.Contains(said, "Too many authentication failures"),
		strings.Contains(said, "Unable to negotiate"):
		class = ErrNeedsPerson
	}
	return fail(class, "%s could not connect to %s: %s; check that `%s` works",
		program, a.address(), cmp.Or(said, "it ended without a word"), a.given.sshCommand())
}
