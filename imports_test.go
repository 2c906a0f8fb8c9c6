package packetflow

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/packetflow/packetflow/"

// mayImport is the table of docs/architecture.md. A folder may also import itself and internal.
var mayImport = map[string][]string{
	"internal":    {},
	"spec":        {},
	"jobs":        {},
	"transport":   {"jobs"},
	"remoteagent": {"jobs", "transport/wire", "transport/daemon"},
	"placement":   {"jobs", "transport"},
	"controller":  {"spec", "jobs", "placement"},
	"cmd":         {"spec", "jobs", "transport", "remoteagent", "placement", "controller"},
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// list runs go list for each supported system, and returns the lines.
func list(t *testing.T, args ...string) (lines []string) {
	t.Helper()
	for _, system := range []string{"linux", "darwin"} {
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Env = append(cmd.Environ(), "GOOS="+system, "CGO_ENABLED=0", "GOWORK=off")
		var complaints strings.Builder
		cmd.Stderr = &complaints
		out, err := cmd.Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("go list %q for %s: %v\n%s", args, system, err, &complaints)
		}
		lines = append(lines, strings.Split(strings.TrimSpace(string(out)), "\n")...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestFoldersImportOnlyWhatTheyMay(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		from, nested := strings.CutPrefix(paths[0], module)
		folder, _, _ := strings.Cut(from, "/")
		if !nested || folder == "scripts" {
			continue
		}
		allowed, known := mayImport[folder]
		if !known {
			t.Errorf("%s is in no folder of the layout", from)
		}
		for _, path := range paths[1:] {
			if to, own := strings.CutPrefix(path, module); own && !within(to, folder, "internal") && !within(to, allowed...) {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}

// layers is the controller's table in docs/architecture.md, from the top.
var layers = [][]string{
	{"deputy"}, {"catalog"}, {"view"}, {"supervisor"}, {"plan", "stub"}, {"handoff", "notify"}, {"snapshot"},
	{"kind"}, {"lookup", "models"}, {"site"},
	{"scriptflow", "conversation", "authoring"}, {"tomlflow"}, {"activity"}, {"advice"}, {"store"},
	{"manifest", "mcptools"}, {"config"}, {"gateway"},
	{"runner", "move", "fetch", "rpc", "memo", "prices"},
}

func TestTheControllersLayersImportOnlyDownwards(t *testing.T) {
	const internal = module + "controller/internal/"
	depth := func(path string) int {
		name, _, _ := strings.Cut(strings.TrimPrefix(path, internal), "/")
		return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	}
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./controller/internal/...") {
		paths := strings.Fields(line)
		if depth(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, internal) && depth(path) <= depth(paths[0]) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

func TestTheAgentLinksNothingOfTheLaptops(t *testing.T) {
	for _, path := range list(t, "-deps", "./cmd/packetflow-agent") {
		if within(path, "golang.org/x/crypto/ssh", "github.com/pkg/sftp", "github.com/dop251/goja", "github.com/anthropics",
			"charm.land", "github.com/charmbracelet", "github.com/spf13/cobra", "go.etcd.io/bbolt",
			"github.com/modelcontextprotocol", "testing") {
			t.Errorf("the agent links %s", path)
		}
	}
}

func TestTheDeputyLinksNoTerminalUI(t *testing.T) {
	for _, path := range list(t, "-deps", "./cmd/packetflow-deputy") {
		// This one only measures text and strips escapes from it.
		if within(path, "github.com/charmbracelet/x/ansi") {
			continue
		}
		embedsSource := path+"/" == module
		if embedsSource || within(path, "charm.land", "github.com/charmbracelet", "github.com/spf13/cobra",
			module+"cmd/packetflow", module+"remoteagent", "testing") {
			t.Errorf("the deputy links %s", path)
		}
	}
}

// Any other package would find the validator uninitialised: see internal/lateinit/hold.
func TestOnePackageUsesTheSchemaValidator(t *testing.T) {
	const validator = "github.com/santhosh-tekuri/jsonschema/v6"
	for _, line := range list(t, "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/...") {
		paths := strings.Fields(line)
		if slices.Contains(paths[1:], validator) && paths[0] != module+"controller/internal/activity" {
			t.Errorf("%s imports %s", paths[0], validator)
		}
		if slices.Contains(paths[1:], module+"internal/lateinit/hold") && paths[0] != module+"cmd/packetflow" {
			t.Errorf("%s holds the validator back for every program that imports it", paths[0])
		}
	}
}
