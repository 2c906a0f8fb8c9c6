package login

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownHosts is what the user's known_hosts files say about one host.
type knownHosts struct {
	name         string // host:port, as it is looked up
	userFiles    []string
	files        []ssh.HostKeyCallback
	keys         []knownhosts.KnownKey
	hasAuthority bool
}

// noAddress stands in for the peer's address, which a proxy does not have.
var noAddress = &net.TCPAddr{}

// readKnownHosts passes over files that are missing or damaged, as ssh does.
func readKnownHosts(s *settings) knownHosts {
	k := knownHosts{name: s.hostPort(), userFiles: s.list("userknownhostsfile")}
	if alias := s.get("hostkeyalias"); alias != "" {
		k.name = net.JoinHostPort(alias, "22")
	}
	for _, path := range slices.Concat(k.userFiles, s.list("globalknownhostsfile")) {
		file, err := knownhosts.New(path)
		if err != nil {
			continue
		}
		k.files = append(k.files, file)
		for _, name := range k.names() {
			for _, entry := range entries(file, name) {
				if isAuthority(entry) {
					k.hasAuthority = true
				} else if name == k.name {
					k.keys = append(k.keys, entry)
				}
			}
		}
	}
	return k
}

// names adds the host without its port, under which ssh also accepts a key.
func (k knownHosts) names() []string {
	host, _, _ := net.SplitHostPort(k.name)
	return slices.Compact([]string{k.name, net.JoinHostPort(host, "22")})
}

// entries lists a host's lines, which the library gives only for a wrong key.
func entries(file ssh.HostKeyCallback, name string) []knownhosts.KnownKey {
	wrong, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var mismatch *knownhosts.KeyError
	if errors.As(file(name, noAddress, wrong), &mismatch) {
		return mismatch.Want
	}
	return nil
}

func isAuthority(entry knownhosts.KnownKey) bool {
	text, _ := os.ReadFile(entry.Filename)
	lines := strings.Split(string(text), "\n")
	return entry.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[entry.Line-1]), "@cert-authority")
}

func (k knownHosts) trusts(shown ssh.PublicKey) bool {
	_, certified := shown.(*ssh.Certificate)
	names := k.names()
	if len(k.keys) > 0 && !certified {
		names = names[:1] // what is known for this port wins
	}
	for _, file := range k.files {
		for _, name := range names {
			if file(name, noAddress, shown) == nil {
				return true
			}
		}
	}
	return certified && k.trusts(plain(shown))
}

// revoked gives the file and line that revoke a key or its signer, if any do.
func (k knownHosts) revoked(shown ssh.PublicKey) string {
	keys := []ssh.PublicKey{plain(shown)}
	if cert, ok := shown.(*ssh.Certificate); ok {
		keys = append(keys, cert.SignatureKey)
	}
	for _, file := range k.files {
		for _, key := range keys {
			var revoked *knownhosts.RevokedError
			if errors.As(file(k.name, noAddress, key), &revoked) {
				return fmt.Sprintf("%s:%d", revoked.Revoked.Filename, revoked.Revoked.Line)
			}
		}
	}
	return ""
}

// record appends a key to the user's first file.
func (k knownHosts) record(key ssh.PublicKey) error {
	if len(k.userFiles) == 0 {
		return os.ErrNotExist
	}
	path, line := k.userFiles[0], knownhosts.Line([]string{k.name}, key)+"\n"
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
