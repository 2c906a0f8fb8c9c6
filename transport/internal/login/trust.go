package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// errOtherKey asks for a new connection, to see the host's next type of key.
var errOtherKey = errors.New("the fingerprint may be that of another key of the host")

var (
	plainAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	certAlgorithms = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
	}
)

// trust decides whether a host key is the right one.
type trust struct {
	attempt     *attempt
	known       knownHosts
	fingerprint string
	reason      string

	mu        sync.Mutex      // the key is checked again at each rekeying
	key       ssh.PublicKey   // pinned, or accepted during this login
	others    []ssh.PublicKey // shown, but not with the given fingerprint
	unrevoked ssh.PublicKey   // the last to pass checkRevocation
}

func newTrust(a *attempt) (*trust, error) {
	t := &trust{attempt: a, known: readKnownHosts(a.settings)}
	if given := strings.TrimSpace(a.endpoint.Fingerprint); given != "" {
		t.fingerprint = "SHA256:" + strings.TrimRight(strings.TrimPrefix(given, "SHA256:"), "=")
	}
	if a.endpoint.HostKey != "" {
		pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(a.endpoint.HostKey))
		if err != nil {
			return nil, fail(ErrUntrusted, "the pinned host key of %s is damaged; %s", a.hostPort(), t.addAgain())
		}
		t.key, t.reason = plain(pinned), "pinned"
	}
	return t, nil
}

// algorithms puts the types of the known keys first, or the host would show
// another of its keys and seem to have changed. The other types follow, so
// that a host that has lost its key still shows what it has now.
func (t *trust) algorithms() []string {
	var first []string
	switch {
	case t.key != nil:
		first = algorithmsFor(t.key)
	case t.fingerprint == "":
		if len(t.known.authorities) > 0 {
			first = slices.Clone(certAlgorithms)
		}
		for _, known := range t.known.keys {
			first = append(first, algorithmsFor(known.key)...)
		}
	}
	var all []string
	for _, algorithm := range slices.Concat(first, plainAlgorithms) {
		shown := slices.ContainsFunc(t.others, func(k ssh.PublicKey) bool { return slices.Contains(algorithmsFor(k), algorithm) })
		if !shown && !slices.Contains(all, algorithm) {
			all = append(all, algorithm)
		}
	}
	return all
}

func algorithmsFor(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return []string{key.Type()}
}

func (t *trust) callback(ctx context.Context) ssh.HostKeyCallback {
	return func(_ string, _ net.Addr, key ssh.PublicKey) error { return t.check(ctx, key) }
}

func (t *trust) check(ctx context.Context, shown ssh.PublicKey) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	host, key := t.attempt.hostPort(), plain(shown)
	fingerprint := ssh.FingerprintSHA256(key)
	if err := t.checkRevocation(ctx, shown); err != nil {
		return err
	}
	source := "matches the given fingerprint"
	if t.key == nil && t.attempt.endpoint.Fingerprint == "" && !t.known.trusts(shown) {
		source = "trusted by your ssh"
		if t.fingerprint == "" {
			t.fingerprint = t.attempt.trustedBySSH(ctx)
		}
	}
	switch {
	case t.key != nil && sameKey(t.key, key):
		return nil
	case t.key != nil:
		return fail(ErrUntrusted, "the host key of %s has changed from %s to %s; if you expected that, "+
			"run `packetflow computers edit %s --fingerprint %[3]s`",
			host, ssh.FingerprintSHA256(t.key), fingerprint, cmp.Or(t.attempt.endpoint.Name, "NAME"))
	case t.fingerprint == fingerprint:
		t.reason = source
	case t.fingerprint != "":
		t.others = append(t.others, key)
		return errOtherKey
	case t.known.trusts(shown):
		t.reason = "in known_hosts"
	case len(t.known.keys) > 0:
		old := t.known.keys[0]
		return fail(ErrUntrusted, "the host key of %s is %s, but %s has %s; if you expected that, remove that line and try again",
			host, fingerprint, old.place, ssh.FingerprintSHA256(old.key))
	default:
		if err := t.confirm(ctx, key); err != nil {
			return err
		}
		t.reason = "confirmed"
	}
	t.key = key
	return nil
}

// confirm asks about an unknown key. A jump host has no pin, so it is treated
// as ssh treats it: by StrictHostKeyChecking, and recorded in known_hosts.
func (t *trust) confirm(ctx context.Context, key ssh.PublicKey) error {
	a := t.attempt
	fingerprint := ssh.FingerprintSHA256(key)
	next := "check it, then give --fingerprint " + fingerprint
	const policy = "stricthostkeychecking"
	jump := a.via.depth > 0
	if jump {
		next = "check it, then run `" + a.given.sshCommand() + "` once to record it"
	}
	unknown := fail(ErrUntrusted, "the host key of %s is not known; %s", a.hostPort(), next)
	switch {
	case jump && a.on(policy):
		return unknown
	case jump && (a.off(policy) || a.get(policy) == "accept-new"):
	default:
		text := fmt.Sprintf("The host key of %s is not known yet.\nIts %s fingerprint is %s.\nTrust it (yes/no)? ",
			a.hostPort(), key.Type(), fingerprint)
		answer, err := a.ask(ctx, "a trusted host key", Prompt{Kind: PromptHostKey, Text: text})
		answer = strings.TrimSpace(answer)
		agreed := slices.Contains([]string{"yes", "y"}, strings.ToLower(answer)) || answer == fingerprint
		if err != nil || !agreed {
			return unknown
		}
	}
	if !jump {
		return nil
	}
	if err := t.known.record(key); err != nil && !a.off(policy) {
		a.took(attended) // the next login has to ask again
	}
	return nil
}

// wrongFingerprint is nil unless the host has shown keys and none was the given one.
func (t *trust) wrongFingerprint() error {
	if len(t.others) == 0 || t.key != nil {
		return nil
	}
	return fail(ErrUntrusted, "the host key of %s is %s, not %s; "+
		"check the address, and the fingerprint with `ssh-keygen -lf` on that computer",
		t.attempt.hostPort(), ssh.FingerprintSHA256(t.others[0]), t.fingerprint)
}

func (t *trust) addAgain() string {
	return fmt.Sprintf("run `packetflow computers remove %s` and add it again", cmp.Or(t.attempt.endpoint.Name, "NAME"))
}

// accepted gives the trusted key in authorized_keys form, and its fingerprint.
func (t *trust) accepted() (key, fingerprint string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(t.key))), ssh.FingerprintSHA256(t.key)
}
