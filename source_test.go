package packetflow

import (
	"io/fs"
	"os"
	"slices"
	"testing"
)

// Embedding passes over some files in silence, such as those whose names begin
// with a dot, so it is not enough that the packages are found.
func TestTheEmbeddedSourceHasEveryFileOfItsProgram(t *testing.T) {
	const files = `{{range .GoFiles}}{{$.ImportPath}}/{{.}}
{{end}}{{range .SFiles}}{{$.ImportPath}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$.ImportPath}}/{{.}}
{{end}}`
	for program, source := range map[string]fs.FS{"packetflow-agent": AgentSource(), "packetflow-deputy": DeputySource()} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, source); err != nil {
			t.Fatal(err)
		}
		query := []string{"-mod=readonly", "-deps", "-f", files, "./cmd/" + program}
		embedded := list(t, slices.Concat([]string{"-C", dir}, query)...)
		for _, file := range list(t, query...) {
			if !slices.Contains(embedded, file) {
				t.Errorf("%s needs %s, which source.go does not embed", program, file)
			}
		}
	}
}

// An agent is built again whenever its source changes.
func TestTheAgentsSourceLeavesTheControllerOut(t *testing.T) {
	if _, err := fs.Stat(AgentSource(), "controller"); err == nil {
		t.Error("the controller is embedded too")
	}
}
