package demosshd

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func dial(s *Server, key ssh.Signer) (*ssh.Client, error) {
	return ssh.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port), &ssh.ClientConfig{
		User: "demo",
		Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: func(_ string, _ net.Addr, host ssh.PublicKey) error {
			if ssh.FingerprintSHA256(host) != s.Fingerprint {
				return errors.New("wrong host key")
			}
			return nil
		},
	})
}

func TestServer(t *testing.T) {
	t.Setenv("OUTSIDE", "leaked")
	s := must(Start(t.TempDir(), []string{"PATH=/usr/bin:/bin", "GIVEN=yes"}))
	defer s.Close()

	_, stranger, _ := newKey()
	if _, err := dial(s, stranger); err == nil {
		t.Fatal("another key logged in")
	}
	client := must(dial(s, must(ssh.ParsePrivateKey(must(os.ReadFile(s.Identity))))))
	defer client.Close()
	if _, _, err := client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		t.Errorf("keepalive: %v", err)
	}

	files := must(sftp.NewClient(client))
	upload := must(files.Create("part"))
	must(upload.Write([]byte("uploaded ")))
	if err := errors.Join(upload.Close(), files.PosixRename("part", "file"), files.Close()); err != nil {
		t.Fatal(err)
	}

	session := must(client.NewSession())
	session.Stdin = strings.NewReader("typed ")
	out, err := session.Output(`cat file -; echo "$HOME $GIVEN$OUTSIDE"; exit 3`)
	var exit *ssh.ExitError
	if want := "uploaded typed " + s.Home + " yes\n"; string(out) != want || !errors.As(err, &exit) || exit.ExitStatus() != 3 {
		t.Errorf("got %q, %v; want %q and status 3", out, err, want)
	}

	session = must(client.NewSession())
	stdout := bufio.NewReader(must(session.StdoutPipe()))
	if err := session.Start("echo $$; exec sleep 600"); err != nil {
		t.Fatal(err)
	}
	pid := must(strconv.Atoi(strings.TrimSpace(must(stdout.ReadString('\n')))))
	if err := s.Close(); err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("a command outlived Close (%v)", err)
	}
}
