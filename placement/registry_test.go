package placement

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/packetflow/packetflow/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code jobs.Code, part string) {
	t.Helper()
	if jobs.CodeOf(err) != code || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v (%s), want %s with %q", err, jobs.CodeOf(err), code, part)
	}
}

func TestResolve(t *testing.T) {
	r := NewRegistry(t.TempDir())
	box := Computer{Name: "gpu-box", Host: "example", Port: 2222}
	must(t, r.add(box))
	for name, want := range map[string]Computer{"": {Name: "local"}, "local": {Name: "local"}, "gpu-box": box} {
		if got, err := r.Resolve(name); err != nil || got != want || got.IsLocal() != (want != box) {
			t.Errorf("%q is %+v, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{"GPUbox": "did you mean gpu-box?", "elsewhere": "you have local, gpu-box"} {
		_, err := r.Resolve(name)
		wantError(t, err, jobs.CodeInvalid, want)
	}
	wantError(t, r.add(box), jobs.CodeInvalid, "computers remove gpu-box")
	if info, err := os.Stat(r.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestRootsGoWithTheirComputer(t *testing.T) {
	r := NewRegistry(t.TempDir())
	wantRoot := func(project, want string) {
		t.Helper()
		if got, err := r.RootFor("box", project); got != want || err != nil {
			t.Errorf("the root of %s is %q, %v", project, got, err)
		}
	}
	must(t, r.add(Computer{Name: "box", Host: "one"}))
	must(t, r.RememberRoot("box", "/here", "/there"))
	wantRoot("/here", "/there")
	wantRoot("/other", "")
	must(t, r.Remove("box"))
	wantError(t, r.Remove("box"), jobs.CodeInvalid, "no computer")
	must(t, r.add(Computer{Name: "box", Host: "two"}))
	wantRoot("/here", "")
}

func TestWritersLoseNothing(t *testing.T) {
	home := t.TempDir()
	var writers sync.WaitGroup
	for i := range 10 {
		writers.Go(func() {
			if err := NewRegistry(home).add(Computer{Name: fmt.Sprint("box", i), Host: "example"}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if list, err := NewRegistry(home).List(); len(list) != 10 || list[0].Name != "box0" {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestFileAsItMayBeFound(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{\"version\": 1,\r\n\"computers\": [{\"name\": \"box\", \"host\": \"h\"}]}\r\n": "",

		`{"version": 2, "computers": {"box": 1}}`:        "upgrade packetflow",
		`{"version": 1, "computers": [`:                  "computers.json is damaged",
		`{"version": 1, "computers": [{"name": "box"}]}`: "is not a host",
	} {
		r := NewRegistry(t.TempDir())
		must(t, os.WriteFile(r.path, []byte(text), 0o600))
		err := r.Remove("box")
		if want == "" {
			must(t, err)
			continue
		}
		wantError(t, err, jobs.CodeInvalid, want)
		if after, _ := os.ReadFile(r.path); string(after) != text {
			t.Errorf("%s became %s", text, after)
		}
	}
}

func TestSameIdentity(t *testing.T) {
	frozen := Computer{Name: "box", Host: "h", HostKey: "key", Root: "/a", Slurm: "--time=1"}
	for i, c := range []struct {
		same   bool
		change func(*Computer)
	}{
		{true, func(c *Computer) { c.Root, c.Identity = "/b", "/id" }},
		{true, func(c *Computer) { c.StateDir = defaultStateDir }},
		{false, func(c *Computer) { c.Host = "other" }},
		{false, func(c *Computer) { c.User = "other" }},
		{false, func(c *Computer) { c.HostKey = "other" }},
		{false, func(c *Computer) { c.StateDir = "/other" }},
		{false, func(c *Computer) { c.Slurm = "" }},
	} {
		now := frozen
		c.change(&now)
		if frozen.SameIdentity(now) != c.same {
			t.Errorf("case %d: %+v", i, now)
		}
	}
}
