package placement

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/sshd/sshdtest"
)

func setUp(t *testing.T, opts sshd.Options) (*Pool, *sshd.Server, Computer, Login) {
	server := sshdtest.Start(t, opts)
	pool := NewPool(Options{Home: t.TempDir()})
	t.Cleanup(pool.Close)
	c := Computer{Name: "box", Host: server.Host, Port: server.Port, User: server.User, Identity: server.Identity, SSHConfig: os.DevNull}
	return pool, server, c, Login{Env: []string{"HOME=" + t.TempDir(), "PATH=" + sshd.Path}}
}

func TestAddPinsAndKeepsTheConnection(t *testing.T) {
	pool, server, c, login := setUp(t, sshd.Options{})
	root := filepath.Join(server.Home, "my $project: é")
	must(t, os.Mkdir(root, 0o755))
	c.Root = "~/my $project: é/"
	login.Prompt = func(context.Context, Prompt) (string, error) { return "yes", nil }
	added, err := pool.Add(t.Context(), c, "", login)
	must(t, err)
	if added.Root != root || added.HostKey == "" || added.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("added %+v", added)
	}
	if stored, err := pool.Registry().Resolve("box"); stored != added {
		t.Errorf("stored %+v, %v", stored, err)
	}
	if _, err := os.Stat(filepath.Join(server.Home, ".packetflow")); err == nil {
		t.Error("adding changed the computer")
	}
	// This pool has no agent to send, which it finds out on the same connection.
	before := server.Connections()
	wantError(t, pool.Link(added).Connect(t.Context(), login), jobs.CodeUnreachable, "there is no agent")
	if server.Connections() != before {
		t.Error("the first run opened a new connection")
	}
	_, err = pool.Add(t.Context(), c, "", login)
	wantError(t, err, jobs.CodeInvalid, "already")
}

func TestAddNotesAMissingGit(t *testing.T) {
	bin := t.TempDir()
	must(t, os.Symlink("/usr/bin/uname", filepath.Join(bin, "uname")))
	pool, server, c, login := setUp(t, sshd.Options{Env: []string{"PATH=" + bin}})
	var notices string
	login.Notice = func(text string) { notices += text }
	added, err := pool.Add(t.Context(), c, server.Fingerprint, login)
	if err != nil || added.Root != "" || !strings.Contains(notices, "git was not found") {
		t.Errorf("added %+v, %v, and heard %q", added, err, notices)
	}
}

func TestFailedAddStoresNothing(t *testing.T) {
	pool, server, good, login := setUp(t, sshd.Options{})
	for want, change := range map[string]func(*Computer){
		"always means this machine": func(c *Computer) { c.Name = "Local" },
		"cannot name a computer":    func(c *Computer) { c.Name = "my box" },
		"is not a host":             func(c *Computer) { c.Host = "-v" },
		"is not a port":             func(c *Computer) { c.Port = 70000 },
		"line break":                func(c *Computer) { c.Root = "a\nb" },
		"absolute path":             func(c *Computer) { c.Identity = "id" },
		`no folder "none"`:          func(c *Computer) { c.Root = "none" },
	} {
		c := good
		change(&c)
		_, err := pool.Add(t.Context(), c, server.Fingerprint, login)
		wantError(t, err, jobs.CodeInvalid, want)
	}
	for _, fingerprint := range []string{"", "SHA256:" + strings.Repeat("A", 43)} {
		_, err := pool.Add(t.Context(), good, fingerprint, login)
		wantError(t, err, jobs.CodeUnreachable, "SHA256:")
	}
	if list, err := pool.Registry().List(); len(list) != 0 || err != nil {
		t.Errorf("stored %v, %v", list, err)
	}
}

func TestOneLinkForEachComputer(t *testing.T) {
	pool := NewPool(Options{Home: t.TempDir()})
	c := Computer{Name: "box", Host: "127.0.0.1", HostKey: "old", Root: "/a"}
	elsewhere, replaced := c, c
	elsewhere.Root, replaced.HostKey = "/b", "new"
	link := pool.Link(c)
	if pool.Link(elsewhere) != link || pool.Link(replaced) == link {
		t.Error("links are shared by something other than the computer")
	}
	pool.Drop("box")
	wantError(t, link.Connect(t.Context(), Login{}), jobs.CodeUnreachable, "closed")
	if pool.Link(c) == link {
		t.Error("a dropped link came back")
	}
	pool.Close()
	wantError(t, pool.Link(c).Connect(t.Context(), Login{}), jobs.CodeUnreachable, "closed")
}
