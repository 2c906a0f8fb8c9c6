package sshd

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
)

// NewKey writes a new ed25519 key to path and its public half to path.pub.
func NewKey(path string) (ssh.Signer, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	return writeKey(path, key)
}

func writeKey(path string, key crypto.Signer) (ssh.Signer, error) {
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromSigner(key)
	if err != nil {
		return nil, err
	}
	return signer, errors.Join(
		os.WriteFile(path, pem.EncodeToMemory(block), 0o600),
		os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(signer.PublicKey()), 0o644),
	)
}

func (s *Server) makeKeys() error {
	host, err := NewKey(s.path("host_ed25519"))
	if err != nil {
		return err
	}
	s.HostKey = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(host.PublicKey())))
	s.Fingerprint = ssh.FingerprintSHA256(host.PublicKey())
	second, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if _, err := writeKey(s.path("host_ecdsa"), second); err != nil {
		return err
	}
	s.Identity = s.path("identity")
	client, err := NewKey(s.Identity)
	if err != nil {
		return err
	}
	return s.Authorize(string(ssh.MarshalAuthorizedKey(client.PublicKey())))
}

// Authorize adds a line to the account's authorized_keys.
func (s *Server) Authorize(line string) error {
	file, err := os.OpenFile(s.authorizedKeys(), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.TrimSpace(line) + "\n")
	return errors.Join(err, file.Close())
}

func (s *Server) authorizedKeys() string { return s.path("home/.ssh/authorized_keys") }
