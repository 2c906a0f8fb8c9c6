package models

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/placement"
)

// check checks the model m of the preset llama.cpp, moved to an address, for a run on a computer.
func check(t *testing.T, address, computer string, notice func(string)) error {
	t.Helper()
	home := t.TempDir()
	table := fmt.Sprintf("[providers.\"llama.cpp\"]\nbase_url = %q\n", address+"/v1")
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Load(home)
	if err != nil {
		t.Fatal(err)
	}
	choice, err := settings.Default("llama.cpp/m")
	if err != nil {
		t.Fatal(err)
	}
	s := &site.Site{User: site.User{Notice: notice}, Settings: settings, Computer: placement.Computer{Name: computer}}
	checker := Checker{Gateway: new(gateway.Gateway)}
	return checker.Check(t.Context(), s, []config.Choice{choice}, false)
}

func TestLoopbackIsSaidToBeTheLaptop(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	for computer, want := range map[string]string{
		"gpu-box":           `not gpu-box. To use a server there, set from = "computer" under [providers."llama.cpp"] in `,
		placement.LocalName: "that the server is running",
	} {
		if err := check(t, server.URL, computer, func(string) {}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("on %s: got %v, want %q", computer, err, want)
		}
	}
}

func TestTheUserIsToldOfAModelThatLoads(t *testing.T) {
	t.Parallel()
	told := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/generate" { // it loads until the user has been told
			if text := <-told; !strings.Contains(text, "llama.cpp/m, which may be loading") {
				t.Errorf("the user was told %q", text)
			}
		}
		_, _ = io.WriteString(w, `{"data":[{"id":"m:latest"}],"models":[{"name":"m:latest","context_length":4096}]}`)
	}))
	defer server.Close()
	err := check(t, server.URL, "gpu-box", func(text string) { told <- text })
	if !strings.Contains(fmt.Sprint(err), "a context of 4096") {
		t.Error(err)
	}
}
