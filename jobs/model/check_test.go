package model

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/packetflow/packetflow/jobs"
)

func TestCheckKeyFailsOnlyOnAPlainRefusal(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   jobs.Code
	}{
		{200, "{}", ""},
		{404, "", ""},
		{403, "", ""},
		{429, "", ""},
		{500, "", ""},
		{401, "Missing scopes: api.model.read", ""},
		{401, "", jobs.CodeAuth},
		{400, "API key not valid.", jobs.CodeAuth},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) }))
		err := CheckKey(t.Context(), jobs.Endpoint{API: jobs.APIOpenAIChat, BaseURL: server.URL}, "key")
		server.Close()
		if jobs.CodeOf(err) != c.want {
			t.Errorf("%d %s: got %v, want code %q", c.status, c.body, err, c.want)
		}
	}
}

func TestOllama(t *testing.T) {
	capabilities := map[string]string{"embed": `"embedding"`, "plain": `"completion"`, "coder": `"completion","tools"`}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/tags", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"models":[{"name":"embed"},{"name":"plain"},{"name":"coder"}]}`)
	})
	mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, r *http.Request) {
		var query struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&query)
		tensors := strings.Repeat(`{"name":"blk","type":"F32","shape":[1,2]},`, 2000) // a large model has this many
		_, _ = io.WriteString(w, `{"tensors":[`+tensors+`{}],"capabilities":[`+capabilities[query.Model]+`]}`)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	env := map[string]string{"PATH": t.TempDir(), "OLLAMA_HOST": strings.TrimPrefix(server.URL, "http://")}
	find := func() *jobs.Ollama { return Ollama(t.Context(), func(name string) string { return env[name] }) }

	if got := find(); got != nil {
		t.Errorf("not installed: got %+v", got)
	}
	if err := os.WriteFile(filepath.Join(env["PATH"], "ollama"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&jobs.Ollama{BaseURL: server.URL + "/v1", Models: []string{"coder", "plain"}}, find()); diff != "" {
		t.Error(diff)
	}
	env["OLLAMA_HOST"] += "/elsewhere"
	if got := find(); got != nil {
		t.Errorf("not answering: got %+v", got)
	}
	// The server can stand in for a proxy, since it minds only the path.
	env["OLLAMA_HOST"], env["HTTP_PROXY"] = "ollama.test", server.URL
	if got := find(); got == nil {
		t.Error("the environment's proxy was not taken")
	}
}

func TestOllamaOrigin(t *testing.T) {
	for value, want := range map[string]string{
		"":             "http://127.0.0.1:11434",
		"0.0.0.0":      "http://127.0.0.1:11434",
		":8080":        "http://127.0.0.1:8080",
		"::1":          "http://[::1]:11434",
		` "box" `:      "http://box:11434",
		"https://box/": "https://box",
	} {
		if got := ollamaOrigin(value); got != want {
			t.Errorf("%q: got %s, want %s", value, got, want)
		}
	}
}
