package agents

import (
	"bytes"
	"flag"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
)

const insideVar = "PACKETFLOW_TEST_ISOLATED"

// Isolate runs a top-level test again, in a network namespace that has only
// loopback. It reports true there; the first run returns when it gets false.
// The test is skipped, or fails under CI, unless the agents are installed.
func Isolate(t *testing.T) (inside bool) {
	t.Helper()
	if os.Getenv(insideVar) == t.Name() {
		if err := raiseLoopback(); err != nil {
			t.Fatal("starting loopback:", err)
		}
		return true
	}
	for _, program := range []string{Claude, Codex, Opencode} {
		path(t, program)
	}
	run := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		run += "/" + subtests
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+run, "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	cmd.Env = append(os.Environ(), insideVar+"="+t.Name())
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := startIsolated(cmd); err != nil {
		rig.Missing(t, "cannot make a network namespace: "+err.Error())
	}
	err = cmd.Wait()
	t.Logf("in the namespace:\n%s", &out)
	switch {
	case err != nil:
		t.Fatal(err)
	case strings.Contains(out.String(), "--- SKIP: "+t.Name()+" "):
		t.SkipNow()
	}
	return false
}

// isolated reports whether no interface but loopback is up.
func isolated() bool {
	all, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(all, func(i net.Interface) bool {
		return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp
	})
}
