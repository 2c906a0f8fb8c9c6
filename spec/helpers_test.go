package spec_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
	"github.com/packetflow/packetflow/testdata/rig"
)

// head opens a workflow and its first step, whose keys begin on line 6.
const head = `schema_version = 1
[[phases]]
name = "p"
[[phases.steps]]
name = "first"
`

const verify = `[phases.steps.verify]
provider = "openai"
model = "m"
pass_contract = "packetcode-workflow-verdict-v1"
`

func parse(t *testing.T, text string) *spec.Workflow {
	t.Helper()
	w, err := spec.Parse("dir/test.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func render(t *testing.T, template spec.Template, values spec.Values) string {
	t.Helper()
	text, err := template.Render(values)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error; want one with %q", parts)
		return
	}
	contains(t, err.Error(), parts...)
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// run executes a command from a file, as a shell job does.
func run(t *testing.T, shell, dir, path, command string) (output string, code int) {
	t.Helper()
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), rig.Need(t, shell), write(t, home, "command", command))
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + path, "HOME=" + home}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}
