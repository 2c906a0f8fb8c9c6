package placement

import "golang.org/x/crypto/ssh"

// Fingerprint is the pinned key's, as ssh-keygen prints it. It is empty for the
// local computer.
func (c Computer) Fingerprint() string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(c.HostKey))
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(key)
}
