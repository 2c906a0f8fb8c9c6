package login_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/transport/internal/login"
)

// overSSH runs a command on the host box with the real ssh, which may ask nothing.
func (l *laptop) overSSH(command string) (string, error) {
	out, err := l.command("ssh", "-F", l.path(".ssh/config"), "-o", "BatchMode=yes", "-o", "UpdateHostKeys=no", "box", command).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	return string(out), err
}

// agrees checks that ssh and packetflow both log in to the host box, or both do not.
func (l *laptop) agrees(works bool, with string) {
	l.Helper()
	_, theirs := l.overSSH("true")
	conn, ours := new(login.Dialer).Dial(l.Context(), login.Endpoint{Host: "box"}, l.auth)
	if ours == nil {
		_ = conn.Close()
	}
	if (theirs == nil) != works || (ours == nil) != works {
		l.Errorf("with %s, ssh gave %v and packetflow %v", with, theirs, ours)
	}
}

// hostsFile is a line of configuration that names a known_hosts file with these lines.
func (l *laptop) hostsFile(lines ...string) string {
	return "UserKnownHostsFile " + l.write("hosts", lines...)
}

func TestKeysAreFoundWhereSSHFindsThem(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	hosts := l.hostsFile(knownLine(s, s.HostKey))
	l.auth.Env = append(l.auth.Env, "PWD="+l.path(""), "KEYS="+l.path("keys"))
	l.write(".ssh/config", keylessAlias("box", s, "ControlPath /%C"))
	_, rest, _ := strings.Cut(string(must(l.command("ssh", "-F", l.path(".ssh/config"), "-G", "box").Output())), "controlpath /")
	hash, _, _ := strings.Cut(rest, "\n")
	for _, name := range []string{hash, "plain", fmt.Sprintf("box-%s-%d-%%C", s.User, s.Port)} {
		l.write("keys/"+name, string(must(os.ReadFile(s.Identity))))
	}
	// These lead into the account's own home for ssh, so only packetflow is given them.
	var defaults string
	for _, kind := range []string{"rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"} {
		defaults += "IdentityFile ~/.ssh/id_" + kind + "\n"
	}
	l.write(".ssh/config", keylessAlias("box", s, hosts, defaults, "IdentityFile ~/keys/plain"))
	l.works(login.Endpoint{Host: "box"}, "keys/plain")

	for path, works := range map[string]bool{
		l.path("keys/%C"): true, "${KEYS}/%n-%r-%p-%%C": true, "keys/plain": true, l.path("keys/%C-other"): false,
	} {
		l.write(".ssh/config", keylessAlias("box", s, hosts, "IdentityFile "+path))
		l.agrees(works, path)
	}
}

func TestKnownHostsMeanWhatTheyDoToSSH(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	key := " " + s.HostKey
	for _, test := range []struct {
		option, line string
		works        bool
	}{
		{"HostKeyAlias MyBox", "MyBox" + key, true},
		{"HostKeyAlias MyBox", "other,MYB?X" + key + " a comment of several words", true},
		{"HostKeyAlias MyBox", "my*,!MyBox" + key, false},
		{"HostKeyAlias MyBox", "#MyBox,*" + key, false},
		{"HostKeyAlias MyBox", "@unknown MyBox" + key, false},
		{"HostKeyAlias [Gate]:2222", "[gate]:2222" + key, true},
		{"HostKeyAlias team/box", "team*" + key, true},
		{"", "[127.0.0.*]:*" + key, true},
		{"", "[127.0.0.1]:1" + key, false},
	} {
		l.write(".ssh/config", alias("box", s, test.option, l.hostsFile(test.line)))
		l.agrees(test.works, test.line)
	}
}

func TestHostCertificatesMeanWhatTheyDoToSSH(t *testing.T) {
	l := newLaptop(t)
	hosts := l.hostsFile("@cert-authority *.Lab " + l.keygen("ca", ""))
	l.keygen("host", "")
	l.run("ssh-keygen", "-s", "ca", "-h", "-I", "box", "-n", "gpu1.lab,gpu1.elsewhere", "host.pub")
	s := l.server("HostKey "+l.path("host"), "HostCertificate "+l.path("host-cert.pub"))
	for name, works := range map[string]bool{"GPU1.lab": true, "cpu1.lab": false, "gpu1.elsewhere": false} {
		l.write(".ssh/config", alias("box", s, "HostKeyAlias "+name, hosts))
		l.agrees(works, name)
	}
}

// output runs a command as package remote does, on a channel from OpenChannel.
func (l *laptop) output(conn *login.Conn, command string) string {
	channel, requests, err := conn.OpenChannel("session", nil)
	if err != nil {
		l.Fatal(err)
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	must(channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{command})))
	return string(must(io.ReadAll(channel)))
}

func TestVariablesReachTheSession(t *testing.T) {
	for method, config := range map[string][]string{"key": nil, "OpenSSH": onlyOpenSSH} {
		t.Run(method, func(t *testing.T) {
			l := newLaptop(t)
			s := l.server(append([]string{"AcceptEnv FOO MY_*"}, config...)...)
			l.auth.Env = append(l.auth.Env, "MY_SENT=sent", "MY_BOTH=sent", "MY_API_KEY=secret")
			l.write(".ssh/config", alias("box", s, l.hostsFile(knownLine(s, s.HostKey)),
				"SendEnv MY_*", `SetEnv FOO="a b=$c" MY_BOTH=set REFUSED=yes`))
			const command, want = `echo "$FOO,$MY_SENT,$MY_BOTH,$REFUSED"`, "a b=$c,sent,set,\n"
			conn := l.works(login.Endpoint{Host: "box"}, method)
			if theirs, ours := must(l.overSSH(command)), l.output(conn, command); theirs != want || ours != want {
				t.Errorf("ssh gave %q and packetflow %q, want %q", theirs, ours, want)
			}
			if key := l.output(conn, "printenv MY_API_KEY"); key != "" {
				t.Errorf("a key was sent: %q", key)
			}
		})
	}
}

func TestKeysThatOnlySSHCanVouchFor(t *testing.T) {
	l := newLaptop(t)
	s, jump := l.server(), l.server()
	vouching := func(key string) string { return "KnownHostsCommand /bin/echo %H " + key }
	strict := "StrictHostKeyChecking yes\n" + l.hostsFile()
	for key, works := range map[string]bool{s.HostKey: true, secondHostKey(s): true, jump.HostKey: false} {
		l.write(".ssh/config", alias("box", s, strict, vouching(key)))
		l.agrees(works, key)
	}
	for option, works := range map[string]bool{vouching(jump.HostKey): true, "NoHostAuthenticationForLocalhost yes": true, "": false} {
		l.write(".ssh/config", alias("box", s, "ProxyJump gate", l.hostsFile(knownLine(s, s.HostKey))),
			alias("gate", jump, "StrictHostKeyChecking yes", "UserKnownHostsFile /dev/null", option))
		l.agrees(works, "a jump host with "+option)
	}
}

func TestBindInterfaceIsNotIgnored(t *testing.T) {
	l := newLaptop(t)
	s := l.server()
	l.write(".ssh/config", alias("box", s, l.hostsFile(knownLine(s, s.HostKey)), "BindInterface no-such-link"))
	l.agrees(false, "a missing interface")
	l.write(".ssh/config", alias("box", s, l.hostsFile(knownLine(s, s.HostKey)), "BindAddress localhost"))
	l.works(login.Endpoint{Host: "box"}, "OpenSSH")
}

func TestRevokedHostKeysMeanWhatTheyDoToSSH(t *testing.T) {
	l := newLaptop(t)
	authority, hostKey, other := l.keygen("ca", ""), l.keygen("host", ""), l.keygen("other", "")
	l.run("ssh-keygen", "-s", "ca", "-h", "-I", "box", "-z", "7", "-n", "127.0.0.1", "host.pub")
	s := l.server("HostKey "+l.path("host"), "HostCertificate "+l.path("host-cert.pub"), "RekeyLimit 16K")
	hosts := l.hostsFile("@cert-authority * " + authority)
	krl := func(name, entry string) string {
		l.run("ssh-keygen", "-k", "-f", name, "-s", "ca.pub", l.write(name+".spec", entry))
		return l.path(name)
	}
	for file, works := range map[string]bool{
		l.write("another key", "# a comment", "", other+" lost\r"): true,
		l.write("its key", other, hostKey):                         false,
		l.write("its signer", authority):                           false,
		l.write("damaged", "no key"):                               false,
		l.path("missing"):                                          false,
		krl("another serial", "serial: 8"):                         true,
		krl("its serial", "serial: 7"):                             false,
		krl("its hash", "sha256: "+hostKey):                        false,
		l.write("cut short", "SSHKRL\n\x00"):                       false,
	} {
		l.write(".ssh/config", alias("box", s, hosts, `RevokedHostKeys "`+file+`"`))
		l.agrees(works, file)
	}
	l.write(".ssh/config", alias("box", s, `RevokedHostKeys "`+l.path("its hash")+`"`))
	l.fails(login.Endpoint{Host: "box", HostKey: hostKey}, login.ErrUntrusted, "is revoked at", "its hash")

	// The host shows its key again at each rekeying, after the login's context has ended.
	l.write(".ssh/config", alias("box", s, hosts, `RevokedHostKeys "`+l.path("another serial")+`"`))
	if got := len(l.output(l.works(login.Endpoint{Host: "box"}, "key"), "yes | head -c 200000 | tr '\\n' n")); got != 200000 {
		t.Errorf("%d bytes came through the rekeyings", got)
	}
}
