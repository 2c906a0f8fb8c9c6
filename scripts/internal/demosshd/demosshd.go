// Package demosshd is a small SSH server on loopback, so that the demo runs on
// a machine that has no sshd. It lets one key in, to run commands and use SFTP
// as the current user.
package demosshd

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Server listens on 127.0.0.1, and takes any user name.
type Server struct {
	Port int
	// Identity is the path of the private key that may log in.
	Identity    string
	Fingerprint string
	// Home is the HOME and the working folder of a session.
	Home string

	sshConfig string
	env       []string
	config    *ssh.ServerConfig
	stop      context.CancelFunc
	workers   sync.WaitGroup
}

// Start keeps the key and the home folder in dir. Commands get env and HOME,
// and nothing of this process's environment.
func Start(dir string, env []string) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Server{Identity: filepath.Join(dir, "identity"), Home: filepath.Join(dir, "home"), sshConfig: filepath.Join(dir, "ssh_config")}
	s.env = slices.Concat(env, []string{"HOME=" + s.Home})
	if err := os.MkdirAll(s.Home, 0o700); err != nil {
		return nil, err
	}
	if err := s.makeKeys(); err != nil {
		return nil, err
	}
	if err := os.WriteFile(s.sshConfig, []byte(nothingOfTheUsers), 0o600); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.Port = listener.Addr().(*net.TCPAddr).Port
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	s.workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.workers.Go(func() { s.serve(ctx, conn) })
		}
	})
	return s, nil
}

// Close ends every connection and its commands. As with sshd, a daemon that a
// command started in a session of its own lives on.
func (s *Server) Close() error {
	s.stop()
	s.workers.Wait()
	return nil
}

func (s *Server) makeKeys() error {
	_, host, hostErr := newKey()
	private, client, clientErr := newKey()
	if err := errors.Join(hostErr, clientErr); err != nil {
		return err
	}
	s.Fingerprint = ssh.FingerprintSHA256(host.PublicKey())
	s.config = &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), client.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	s.config.AddHostKey(host)
	block, err := ssh.MarshalPrivateKey(private, "packetflow demo")
	if err != nil {
		return err
	}
	return os.WriteFile(s.Identity, pem.EncodeToMemory(block), 0o600)
}

func newKey() (ed25519.PrivateKey, ssh.Signer, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.NewSignerFromKey(private)
	return private, signer, err
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, channels, requests, err := ssh.NewServerConn(conn, s.config)
	if err != nil {
		return
	}
	// A refusal is the usual reply to a keepalive.
	s.workers.Go(func() { ssh.DiscardRequests(requests) })
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "only sessions are served")
			continue
		}
		if channel, requests, err := offer.Accept(); err == nil {
			s.workers.Go(func() { s.session(ctx, channel, requests) })
		}
	}
}
