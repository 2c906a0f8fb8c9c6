package login

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// knownHosts is what the user's known_hosts files say about one host. The
// library's knownhosts package will not do: unlike ssh it minds the case of
// names, and drops a whole file for one line that it cannot read.
type knownHosts struct {
	// host is the host's name or its HostKeyAlias. name is how ssh records it,
	// which is with the port unless that is 22 or there is an alias.
	host, name string
	userFiles  []string

	keys        []knownKey // recorded under name
	portless    []knownKey // recorded under host, which ssh accepts if keys is empty
	authorities []knownKey
	revocations []knownKey
}

// knownKey is a key, and the file and line that have it.
type knownKey struct {
	key   ssh.PublicKey
	place string
}

// readKnownHosts passes over missing files and damaged lines, as ssh does.
func readKnownHosts(s *settings) knownHosts {
	host := strings.ToLower(cmp.Or(s.get("hostkeyalias"), s.get("hostname")))
	k := knownHosts{host: host, name: host, userFiles: s.list("userknownhostsfile")}
	if s.get("hostkeyalias") == "" && s.get("port") != "22" {
		k.name = "[" + host + "]:" + s.get("port")
	}
	for _, path := range slices.Concat(k.userFiles, s.list("globalknownhostsfile")) {
		text, _ := os.ReadFile(path)
		for i, line := range strings.Split(string(text), "\n") {
			k.add(line, fmt.Sprintf("%s:%d", path, i+1))
		}
	}
	return k
}

// add keeps a line of the form `[@MARKER] HOSTS TYPE KEY [COMMENT]`, if it bears on the host.
func (k *knownHosts) add(line, place string) {
	words := strings.Fields(line)
	marker := ""
	if len(words) > 0 && words[0][0] == '@' {
		marker, words = words[0], words[1:]
	}
	if len(words) < 3 || words[0][0] == '#' {
		return
	}
	var list *[]knownKey
	switch hosts := words[0]; {
	case marker == "@revoked":
		list = &k.revocations
	case marker == "@cert-authority" && (namesHost(hosts, k.name) || namesHost(hosts, k.host)):
		list = &k.authorities
	case marker == "" && namesHost(hosts, k.name):
		list = &k.keys
	case marker == "" && namesHost(hosts, k.host):
		list = &k.portless
	default:
		return
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(words[1] + " " + words[2]))
	if err == nil {
		*list = append(*list, knownKey{key, place})
	}
}

// placeOf is empty unless the list has the key.
func placeOf(key ssh.PublicKey, list []knownKey) string {
	for _, known := range list {
		if bytes.Equal(plain(known.key).Marshal(), key.Marshal()) {
			return known.place
		}
	}
	return ""
}

// expected are the plain keys that the host may show.
func (k knownHosts) expected() []knownKey {
	if len(k.keys) > 0 {
		return k.keys
	}
	return k.portless
}

func (k knownHosts) trusts(shown ssh.PublicKey) bool {
	cert, certified := shown.(*ssh.Certificate)
	return certified && k.vouchesFor(cert) || placeOf(plain(shown), k.expected()) != ""
}

// vouchesFor reports whether a known authority has signed a certificate that
// is valid now, and for this host.
func (k knownHosts) vouchesFor(cert *ssh.Certificate) bool {
	signed := cert.CertType == ssh.HostCert && placeOf(cert.SignatureKey, k.authorities) != ""
	return signed && new(ssh.CertChecker).CheckCert(k.host, cert) == nil
}

// revoked gives the file and line that revoke a key or its signer, if any do.
func (k knownHosts) revoked(shown ssh.PublicKey) string {
	place := placeOf(plain(shown), k.revocations)
	if cert, ok := shown.(*ssh.Certificate); ok {
		return cmp.Or(place, placeOf(cert.SignatureKey, k.revocations))
	}
	return place
}

// record appends a key to the user's first file.
func (k knownHosts) record(key ssh.PublicKey) error {
	if len(k.userFiles) == 0 {
		return os.ErrNotExist
	}
	path := k.userFiles[0]
	line := k.name + " " + string(ssh.MarshalAuthorizedKey(key))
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
