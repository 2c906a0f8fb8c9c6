package login

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
)

// verifiedKey finds, in the log of ssh, the key that the host showed. ssh
// sends NEWKEYS only once it has accepted that key.
const verifiedKey = `(?ms)^debug1: Server host (?:key|certificate): \S+ (SHA256:[\w+/]+).*^debug1: SSH2_MSG_NEWKEYS sent`

// trustedBySSH gives the fingerprint of a host key that the user's ssh trusts
// on other grounds than a known_hosts file, such as a KnownHostsCommand or a
// signed DNS record. It is empty if there is none. ssh does not log in for it.
func (a *attempt) trustedBySSH(ctx context.Context) string {
	// The computer's key is pinned for good, so it takes more than being on localhost.
	anyKey := a.via.depth > 0 && a.on("nohostauthenticationforlocalhost")
	if a.get("knownhostscommand") == "" && !a.on("verifyhostkeydns") && !anyKey {
		return ""
	}
	dir, err := a.scratchDir()
	if err != nil {
		return ""
	}
	log := filepath.Join(dir, "verify")
	options := []string{
		"StrictHostKeyChecking=yes", "PreferredAuthentications=none", "BatchMode=yes", "ControlPath=none",
		"LogLevel=DEBUG1", "FingerprintHash=sha256",
	}
	if !anyKey {
		options = append(options, "NoHostAuthenticationForLocalhost=no")
	}
	_ = a.command(ctx, a.auth.Env, append(a.quietOptions(options...), "-E", log)...).Run() // it fails at the login
	text, _ := os.ReadFile(log)
	found := regexp.MustCompile(verifiedKey).FindSubmatch(text)
	if found == nil {
		return ""
	}
	return string(found[1])
}
