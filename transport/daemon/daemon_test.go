package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/testdata/rig"
)

// The test binary is also a daemon that tells each client its pid.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "serve" {
		goleak.VerifyTestMain(m)
	}
	idle, _ := time.ParseDuration(os.Args[3])
	l, err := Listen(Address{Dir: os.Args[2], Name: "test"})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	l.Serve(context.Background(), idle, func() bool { return false }, func(conn net.Conn) { fmt.Fprint(conn, os.Getpid()) })
	_ = l.Close()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAddress(t *testing.T) Address {
	return Address{Dir: filepath.Join(t.TempDir(), strings.Repeat("long ", 30)), Name: "test"}
}

func askPID(t *testing.T, address Address, idle string) string {
	self, _ := os.Executable()
	conn, err := Start(t.Context(), address, []string{self, "serve", address.Dir, idle}, []string{"GORACE=atexit_sleep_ms=0"})
	if err != nil {
		t.Error(err)
		return ""
	}
	defer conn.Close()
	pid, _ := io.ReadAll(conn)
	return string(pid)
}

func awaitExit(t *testing.T) {
	rig.Eventually(t, "the daemon to exit", func() bool { return goleak.Find() == nil })
}

func TestManyStartOneDaemon(t *testing.T) {
	address := newAddress(t)
	pids := make([]string, 16)
	var all sync.WaitGroup
	for i := range pids {
		all.Go(func() { pids[i] = askPID(t, address, "1h") })
	}
	all.Wait()
	for _, pid := range pids {
		if pid == "" || pid != pids[0] {
			t.Errorf("answers came from %q", pids)
			break
		}
	}
	if _, err := Listen(address); !errors.Is(err, ErrRunning) {
		t.Errorf("a second Listen: %v", err)
	}
	must(t, os.RemoveAll(address.Dir))
	awaitExit(t)
}

func TestStartWaitsForADaemonThatIsExiting(t *testing.T) {
	address := newAddress(t)
	old, err := Listen(address)
	must(t, err)
	pid := make(chan string)
	go func() { pid <- askPID(t, address, "1h") }()
	_ = (<-old.clients).Close() // it had the client in hand
	old.stopAccepting()
	must(t, old.Close())
	if <-pid == "" {
		t.Error("the client got a dead connection")
	}
	must(t, os.RemoveAll(address.Dir))
	awaitExit(t)
}

func TestStartReportsADeath(t *testing.T) {
	_, err := Start(t.Context(), newAddress(t), []string{"/bin/sh", "-c", "echo bad config >&2; exit 3"}, []string{})
	if err == nil || !strings.Contains(err.Error(), "exit status 3): bad config") {
		t.Errorf("got %v", err)
	}
}

func TestIdleExit(t *testing.T) {
	address := newAddress(t)
	l, err := Listen(address)
	must(t, err)
	defer l.Close()
	checks := 0
	l.Serve(t.Context(), 5*time.Millisecond, func() bool { checks++; return checks < 20 }, nil)
	if _, err := Dial(t.Context(), address); checks < 20 || !errors.Is(err, ErrNotRunning) {
		t.Errorf("it stopped after %d checks, and Dial gave %v", checks, err)
	}
}

func TestOnlyProvenClientsAreAccepted(t *testing.T) {
	address := newAddress(t)
	l, err := Listen(address)
	must(t, err)
	defer l.Close()
	dial := func() *net.UnixConn {
		conn, err := net.DialUnix("unix", nil, l.Addr().(*net.UnixAddr))
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	dial() // stays silent
	readOnly, err := os.Open(address.proofFile())
	must(t, err)
	defer readOnly.Close()
	other, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(t, err)
	defer other.Close()
	for name, rights := range map[string][]byte{
		"none": nil, "read-only": unix.UnixRights(int(readOnly.Fd())), "another file": unix.UnixRights(int(other.Fd())),
	} {
		conn := dial()
		_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
		must(t, err)
		if reply, _ := io.ReadAll(conn); string(reply) != string(refused) {
			t.Errorf("%s: the reply is %q", name, reply)
		}
	}
	go func() {
		if conn, err := l.Accept(); err == nil {
			_ = conn.Close()
		}
	}()
	conn, err := Dial(t.Context(), address)
	must(t, err)
	must(t, conn.Close())
}

func TestSocketFolderIsOwn(t *testing.T) {
	taken, free := t.TempDir(), t.TempDir()
	must(t, os.Symlink(free, fmt.Sprintf("%s/packetflow-%d", taken, os.Geteuid())))
	if folder, err := privateFolder(taken, free); filepath.Dir(folder) != free {
		t.Errorf("got %q, %v", folder, err)
	}
}

func TestLogIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(path, []byte(strings.Repeat("x", maxLog)+"end"), 0o600))
	trimLog(path)
	if logSize(path) > maxWords+1 || !strings.HasSuffix(lastWords(path, 0), "end") {
		t.Errorf("the log has %d bytes", logSize(path))
	}
}

func TestADaemonThatLeftBeforeItWasDialledIsStartedAgain(t *testing.T) {
	address := newAddress(t)
	self, _ := os.Executable()
	const secondTime = `[ -e "$1/once" ] || exec touch "$1/once"; exec "$0" serve "$1" 100ms`
	conn, err := Start(t.Context(), address, []string{"sh", "-c", secondTime, self, address.Dir}, []string{"PATH=/usr/bin:/bin"})
	must(t, err)
	if pid, _ := io.ReadAll(conn); len(pid) == 0 {
		t.Error("the daemon said nothing")
	}
	must(t, conn.Close())
	awaitExit(t)

	_, err = Start(t.Context(), address, []string{"true"}, []string{})
	if err == nil || !strings.Contains(err.Error(), "ended as it started") {
		t.Errorf("a daemon that never listens gave %v", err)
	}
}
