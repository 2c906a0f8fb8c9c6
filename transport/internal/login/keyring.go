package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keyring holds the keys of one login, the likeliest first.
type keyring struct {
	untried []*key
	total   int
	first   string
	// foreign says why key files cannot be used here. OpenSSH may read them.
	foreign []error
	close   func()
}

// loadKeyring orders keys so: the one that worked last; those that the
// configuration names; the rest of the agent's; those that need a passphrase.
func loadKeyring(ctx context.Context, a *attempt) (*keyring, error) {
	ring := &keyring{close: func() {}}
	held := ring.agentKeys(ctx, a)
	var keys []*key
	for i, path := range a.identities() {
		found, err := readKey(path, held, a.dialer)
		var unreadable *fs.PathError
		switch given := i == 0 && a.endpoint.Identity != ""; {
		case err == nil:
			keys = append(keys, found)
		case given && errors.As(err, &unreadable):
			ring.close()
			return nil, fail(ErrNeedsPerson, "cannot read the key %s: %v; restore it, or give another with --identity",
				path, unreadable.Err)
		case !errors.As(err, &unreadable):
			ring.foreign = append(ring.foreign, fmt.Errorf("cannot use %s: %w", path, err))
		}
	}
	for _, k := range held {
		if !a.on("identitiesonly") || slices.ContainsFunc(keys, func(named *key) bool { return sameKey(named.public, k.public) }) {
			keys = append(keys, k)
		}
	}
	keys = append(certify(a, keys), keys...)

	last, _ := a.dialer.lastKey.get(a.address())
	rank := func(k *key) int {
		switch {
		case string(k.public.Marshal()) == last:
			return 0
		case k.signer == nil:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(keys, func(x, y *key) int { return cmp.Compare(rank(x), rank(y)) })
	seen := map[string]bool{}
	for _, k := range keys {
		if blob := string(k.public.Marshal()); !seen[blob] {
			seen[blob] = true
			ring.first = cmp.Or(ring.first, k.name)
			ring.untried = append(ring.untried, k)
		}
	}
	ring.total = len(ring.untried)
	return ring, nil
}

// identities lists key files. As with `ssh -i`, a given one replaces the defaults.
func (a *attempt) identities() []string {
	files := a.files("identityfile", a.auth)
	if a.endpoint.Identity == "" {
		return files
	}
	if slices.Equal(a.options["identityfile"], defaultKeys) {
		files = nil
	}
	return append([]string{a.path(a.endpoint.Identity)}, files...)
}

// agentSocket is empty when no agent is to be used.
func (a *attempt) agentSocket() string {
	values := a.options["identityagent"]
	switch {
	case len(values) == 0 || values[0] == "SSH_AUTH_SOCK":
		return a.auth.getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(values[0], "$"):
		return a.auth.getenv(values[0][1:])
	}
	return a.path(a.get("identityagent"))
}

// agentKeys is empty if the agent is gone, as it is for ssh.
func (r *keyring) agentKeys(ctx context.Context, a *attempt) (keys []*key) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", a.agentSocket())
	if err != nil {
		return nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	r.close = func() {
		stop()
		_ = conn.Close()
	}
	signers, _ := agent.NewClient(conn).Signers()
	for _, s := range signers {
		// The agent's own type for a key hides whether it is a certificate.
		public, err := ssh.ParsePublicKey(s.PublicKey().Marshal())
		if s, ok := s.(signer); ok && err == nil {
			name := "ssh-agent key " + ssh.FingerprintSHA256(plain(public))
			keys = append(keys, &key{name: name, public: public, signer: s, inAgent: true})
		}
	}
	return keys
}

// certify pairs the user's certificates with their keys.
func certify(a *attempt, keys []*key) (certified []*key) {
	paths := a.files("certificatefile", a.auth)
	for _, identity := range a.identities() {
		paths = append(paths, strings.TrimSuffix(identity, ".pub")+"-cert.pub")
	}
	for _, path := range paths {
		cert, ok := readPublic(path).(*ssh.Certificate)
		if !ok {
			continue
		}
		if i := slices.IndexFunc(keys, func(k *key) bool { return sameKey(k.public, cert) }); i >= 0 {
			paired := *keys[i]
			paired.name, paired.public = "certificate "+path, cert
			certified = append(certified, &paired)
		}
	}
	return certified
}

// readPublic is nil unless the file holds a public key or a certificate.
func readPublic(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return public
}
