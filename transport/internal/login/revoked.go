package login

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/internal/envlist"
)

// krlMagic begins a revocation list in the binary form that `ssh-keygen -k` writes.
const krlMagic = "SSHKRL\n\x00"

// checkRevocation refuses a key that known_hosts or RevokedHostKeys revokes. As
// with ssh, a RevokedHostKeys file that cannot be read refuses every key.
func (t *trust) checkRevocation(ctx context.Context, shown ssh.PublicKey) error {
	if t.unrevoked != nil && bytes.Equal(t.unrevoked.Marshal(), shown.Marshal()) {
		return nil // a rekeying, which comes when ctx has long ended
	}
	a := t.attempt
	place := t.known.revoked(shown)
	for _, name := range a.list("revokedhostkeys") {
		file := a.file(name, a.auth)
		found, err := a.revokes(ctx, file, shown)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return fail(ErrUntrusted, "cannot tell whether the host key of %s is revoked: %v; "+
				"repair the RevokedHostKeys of your SSH configuration", a.hostPort(), err)
		}
		if found {
			place = file
		}
	}
	if place == "" {
		t.unrevoked = shown
		return nil
	}
	return fail(ErrUntrusted, "the host key %s of %s is revoked at %s; ask the computer's owner for a new one",
		ssh.FingerprintSHA256(plain(shown)), a.hostPort(), place)
}

// revokes reports whether a RevokedHostKeys file has a key or its signer.
func (a *attempt) revokes(ctx context.Context, file string, shown ssh.PublicKey) (bool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	if bytes.HasPrefix(text, []byte(krlMagic)) {
		return a.queryKRL(ctx, file, shown)
	}
	var listed knownHosts
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return false, fmt.Errorf("%s:%d is not a public key", file, i+1)
		}
		listed.revocations = append(listed.revocations, knownKey{key, file})
	}
	return listed.revoked(shown) != "", nil
}

// queryKRL leaves the binary form to the user's ssh-keygen.
func (a *attempt) queryKRL(ctx context.Context, file string, shown ssh.PublicKey) (bool, error) {
	var stderr tail
	cmd := command(ctx, a.auth.Env, envlist.LookPath(a.auth.Env, "ssh-keygen"), "-Q", "-f", file, "/dev/stdin")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(ssh.MarshalAuthorizedKey(shown)), &stderr
	out, err := cmd.Output()
	switch {
	case bytes.HasSuffix(out, []byte(": REVOKED\n")):
		return true, nil
	case err != nil:
		return false, fmt.Errorf("ssh-keygen cannot read %s (%s)", file, cmp.Or(stderr.String(), err.Error()))
	}
	return false, nil
}
