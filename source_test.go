package packetflow

import (
	"io/fs"
	"os"
	"os/exec"
	"testing"
)

func TestAgentSourceIsComplete(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, AgentSource()); err != nil {
		t.Fatal(err)
	}
	for _, system := range []string{"linux", "darwin"} {
		list := exec.Command("go", "list", "-deps", "./cmd/packetflow-agent")
		list.Dir = dir
		list.Env = append(list.Environ(), "GOOS="+system, "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOPROXY=off")
		if out, err := list.CombinedOutput(); err != nil {
			t.Errorf("the agent for %s needs more than source.go embeds: %v\n%s", system, err, out)
		}
	}
	if _, err := fs.Stat(AgentSource(), "controller"); err == nil {
		t.Error("the controller is embedded too")
	}
}
