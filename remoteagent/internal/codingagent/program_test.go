package codingagent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestEachWayToNameAnAgentsProgram(t *testing.T) {
	home := t.TempDir()
	installed := filepath.Join(home, "bin", "agent")
	if err := os.Mkdir(filepath.Dir(installed), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(installed, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"HOME": home, "PATH": filepath.Dir(installed)}
	for command, found := range map[string]bool{
		"agent":        true,
		"~/bin/agent":  true,
		installed:      true,
		"../bin/agent": true, // from a folder of PATH
		installed[1:]:  false,
		"/agent":       false,
	} {
		p, err := find(jobs.DriverACP, jobs.Model{Command: []string{command}}, func(name string) string { return env[name] })
		if (err == nil) != found || found && p.command[0] != installed {
			t.Errorf("%s gave %q, %v", command, p.command, err)
		}
	}
}
