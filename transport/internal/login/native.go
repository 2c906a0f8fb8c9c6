package login

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
)

// maxConnections bounds the connections of one login, which a server that
// bans repeated failures would count.
const maxConnections = 5

// These hand a login over to OpenSSH.
var (
	errUseMaster  = errors.New("a ControlMaster is logged in already")
	errUseOpenSSH = errors.New("this login needs OpenSSH's own client")
)

// native logs in with the Go client. It connects again while that gets
// further: to see another of the host's keys, or to offer the keys that the
// server's MaxAuthTries left no room for.
func (a *attempt) native(ctx context.Context) (*Conn, error) {
	keys, err := loadKeyring(ctx, a)
	if err != nil {
		return nil, err
	}
	defer keys.close()
	for connection := 1; ; connection++ {
		pipe, err := a.connect(ctx)
		if err != nil {
			return nil, err
		}
		auth := &authenticator{attempt: a, keys: keys, link: pipe, tries: map[string]int{}}
		left := len(keys.untried)
		stop := context.AfterFunc(ctx, pipe.close)
		carrier := &counted{Conn: pipe}
		conn, channels, requests, err := ssh.NewClientConn(carrier, a.hostPort(), &ssh.ClientConfig{
			User:              a.get("user"),
			HostKeyAlgorithms: a.trust.algorithms(),
			HostKeyCallback:   a.trust.callback(ctx),
			AuthCallback:      func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) { return auth.next(ctx, state) },
		})
		if stop() && err == nil {
			return &Conn{Client: ssh.NewClient(conn, channels, requests), Method: auth.succeeded(), carrier: carrier, release: pipe.close}, nil
		}
		if err == nil {
			_ = conn.Close()
			return nil, ctx.Err()
		}
		pipe.close()

		var explained *failure
		var negotiation *ssh.AlgorithmNegotiationError
		more := connection < maxConnections
		switch {
		case errors.Is(err, errOtherKey) && more:
		case errors.As(err, &explained):
			return nil, explained
		case errors.Is(err, errUseMaster), errors.Is(err, errUseOpenSSH), ctx.Err() != nil:
			return nil, err
		case a.trust.wrongFingerprint() != nil: // the host has no other key to show
			return nil, a.trust.wrongFingerprint()
		case errors.As(err, &negotiation) && a.program != "":
			return nil, errUseOpenSSH
		case negotiation != nil:
			return nil, fail(ErrNeedsPerson, "%s offers no usable %s algorithm; install OpenSSH's client", a.hostPort(), negotiation.What)
		case auth.hungUpOn(err, left-len(keys.untried)):
			if !more || auth.prompted || len(keys.untried) == left {
				return nil, auth.refused()
			}
		default:
			return nil, a.broken(pipe, err)
		}
	}
}

// broken explains a connection that ended during the login.
func (a *attempt) broken(pipe *pipe, err error) error {
	if pipe.proxy != nil {
		return a.programFailed("the ProxyCommand", pipe.proxy.stderr.String())
	}
	return fail(ErrNetwork, "%s ended the connection during the login (%s); check that `%s` works",
		a.hostPort(), strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), a.given.sshCommand())
}
