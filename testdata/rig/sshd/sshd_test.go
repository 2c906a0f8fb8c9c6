package sshd_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestServer(t *testing.T) {
	for name, opts := range map[string]sshd.Options{
		"openssh":               {},
		"openssh unprivileged":  {Unprivileged: true, NoSFTP: true, Shell: "/bin/sh"},
		"dropbear":              {Dropbear: true},
		"dropbear unprivileged": {Dropbear: true, Unprivileged: true, NoSFTP: true},
	} {
		t.Run(name, func(t *testing.T) {
			opts.Env = []string{`EXTRA=a "b"`}
			s := sshdtest.Start(t, opts)
			host, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(s.HostKey))
			client := must(ssh.Dial("tcp", s.Addr(), &ssh.ClientConfig{
				User:              s.User,
				Auth:              []ssh.AuthMethod{ssh.PublicKeys(must(ssh.ParsePrivateKey(must(os.ReadFile(s.Identity)))))},
				HostKeyCallback:   ssh.FixedHostKey(host),
				HostKeyAlgorithms: []string{host.Type()},
			}))
			defer client.Close()
			output := func(command string) string {
				return strings.TrimSpace(string(must(must(client.NewSession()).Output(command))))
			}

			want := fmt.Sprintf(`%s %s %d a "b"`, s.Home, s.Home, s.UID)
			if got := output(`touch mine && echo $HOME $PWD $(id -u) "$EXTRA"`); got != want {
				t.Errorf("session has %q, want %q", got, want)
			}
			if files, err := sftp.NewClient(client); (err != nil) != opts.NoSFTP {
				t.Errorf("SFTP: %v", err)
			} else if err == nil && must(files.Getwd()) != s.Home {
				t.Error("SFTP does not start at home")
			}
			if got := s.Connections(); got != 1 {
				t.Errorf("%d connections, want 1", got)
			}

			daemon := output(`nohup sleep 600 >/dev/null 2>&1 & echo $!`)
			if err := s.Close(); err != nil {
				t.Fatal(err)
			}
			state, _ := exec.Command("ps", "-o", "state=", "-p", daemon).Output()
			if strings.HasPrefix(string(state), "S") {
				t.Error("a session's daemon outlived Close")
			}
		})
	}
}
