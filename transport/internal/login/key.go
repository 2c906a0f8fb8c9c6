package login

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"io"
	"os"

	"golang.org/x/crypto/ssh"
)

type signer = ssh.AlgorithmSigner

// key is a key or a certificate that can be offered to a server.
type key struct {
	name    string
	public  ssh.PublicKey
	signer  signer // nil while it needs a passphrase
	inAgent bool

	path      string
	encrypted []byte
}

// readKey reads a key file, and prefers the agent's copy to asking for a
// passphrase. The file may be just the public half of a key in the agent.
func readKey(path string, held []*key, d *Dialer) (*key, error) {
	k := &key{name: "key " + path, path: path}
	text, err := os.ReadFile(path)
	if err == nil {
		k.signer, err = asSigner(ssh.ParsePrivateKey(text))
		if err == nil {
			k.public = k.signer.PublicKey()
			return k, nil
		}
	}
	var locked *ssh.PassphraseMissingError
	if errors.As(err, &locked) {
		k.public = locked.PublicKey
	}
	for _, file := range []string{path, path + ".pub"} {
		if k.public == nil {
			k.public = readPublic(file)
		}
	}
	if k.public == nil {
		return nil, err
	}
	for _, other := range held {
		if bytes.Equal(other.public.Marshal(), k.public.Marshal()) {
			return other, nil
		}
	}
	if kind := k.public.Type(); locked == nil || kind == ssh.KeyAlgoSKED25519 || kind == ssh.KeyAlgoSKECDSA256 {
		return nil, err
	}
	k.encrypted = text
	k.signer, _ = d.unlocked.get(string(text))
	return k, nil
}

// sign runs only once the server has said that it would accept the key.
func (k *key) sign(ctx context.Context, a *attempt, data []byte, algorithm string) (*ssh.Signature, error) {
	if k.signer == nil {
		if err := k.unlock(ctx, a); err != nil {
			return nil, err
		}
	}
	if k.inAgent {
		defer a.clock.allowTouch()()
	}
	return k.signer.SignWithAlgorithm(rand.Reader, data, algorithm)
}

func (k *key) unlock(ctx context.Context, a *attempt) error {
	k.signer, _ = a.dialer.unlocked.get(string(k.encrypted)) // another login may have unlocked it meanwhile
	if k.signer != nil {
		return nil
	}
	if a.masterIsUp() {
		return errUseMaster
	}
	text := "Passphrase for " + k.path + ": "
	for range maxAsks {
		passphrase, err := a.ask(ctx, "the passphrase of "+k.path, Prompt{Kind: PromptPassphrase, Text: text, Secret: true})
		if err != nil {
			return err
		}
		k.signer, err = asSigner(ssh.ParsePrivateKeyWithPassphrase(k.encrypted, []byte(passphrase)))
		switch {
		case err == nil:
			a.dialer.unlocked.set(string(k.encrypted), k.signer)
			return nil
		case passphrase == "" || errors.Is(err, x509.IncorrectPasswordError):
			text = "Wrong passphrase. Passphrase for " + k.path + ": "
		case a.program != "":
			return errUseOpenSSH // a cipher that Go lacks
		default:
			return fail(ErrNeedsPerson, "cannot decrypt %s: %v; add it to ssh-agent", k.path, err)
		}
	}
	return fail(ErrNeedsPerson, "wrong passphrase for %s; try again, or add the key to ssh-agent", k.path)
}

func asSigner(s ssh.Signer, err error) (signer, error) {
	if s, ok := s.(signer); ok || err != nil {
		return s, err
	}
	return nil, errors.New("unsupported key type")
}

// lazySigner shows a public key and leaves the private half until it must sign.
type lazySigner struct {
	public ssh.PublicKey
	sign   func(data []byte, algorithm string) (*ssh.Signature, error)
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s lazySigner) Sign(_ io.Reader, data []byte) (*ssh.Signature, error) { return s.sign(data, "") }

func (s lazySigner) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	return s.sign(data, algorithm)
}

// plain is the key itself, without any certificate around it.
func plain(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func sameKey(x, y ssh.PublicKey) bool { return bytes.Equal(plain(x).Marshal(), plain(y).Marshal()) }
