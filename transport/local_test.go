package transport

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestLocalAgentHasNoKeys(t *testing.T) {
	t.Setenv("SOME_SERVICE_TOKEN", "secret")
	wantOutput(t, newLocal(t), t.TempDir(), `echo "${SOME_SERVICE_TOKEN-unset}"`, "unset")
}

func TestLocalAgentIsRestarted(t *testing.T) {
	l := newLocal(t)
	defer l.Hold()()
	before, err := l.Host().Hello(limited(t))
	must(t, err)
	_, changed := l.State()
	must(t, syscall.Kill(before.PID, syscall.SIGKILL))
	<-changed
	awaitState(t, l, PhaseUp, "")
	after, err := l.Host().Hello(limited(t))
	must(t, err)
	if after.PID == before.PID || after.Store != before.Store {
		t.Errorf("the agent was %+v and is %+v", before, after)
	}
}

func TestLocalAgentThatCannotStart(t *testing.T) {
	l := Local("local", t.TempDir(), "test", []string{filepath.Join(t.TempDir(), "none")})
	defer l.Close()
	wantError(t, l.Connect(limited(t), Login{}), jobs.CodeUnreachable, "cannot start the agent")
}
