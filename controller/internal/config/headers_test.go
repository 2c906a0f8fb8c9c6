package config

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func loadOpenAI(t *testing.T, table string) (*Config, error) {
	t.Helper()
	return load(t, "[providers.openai]\n"+table)
}

func TestBadHeadersAreRefusedAndNotRepeated(t *testing.T) {
	for table, want := range map[string]string{
		`headers = { "x-a: hush" = "" }`:                       "no space or colon",
		`headers = { x-a = "hush\r\nx-b: 1" }`:                 "no line break",
		`headers = { Host = "hush" }`:                          "cannot be replaced",
		`headers = { API-Key = "hush" }`:                       "name that in headers_env",
		`headers = { x-a = hush }`:                             "line 2",
		`headers = { x-a = 1 }`:                                "text in quotes",
		`headers = ["x-a: hush"]`:                              "tables of text",
		`headers_env = { x-a = "sk-hush" }`:                    "name of a variable",
		"headers.x-a = 'hush'\nheaders_env.X-A = 'A'":          "given twice",
		"api = 'codex'\nheaders.x-a = 'hush'":                  "only api and command",
		`base_url = "https://a.test/v1?v=1&api-key=hush"`:      "key in its query",
		"headers.x-a = '" + strings.Repeat("hush", 3000) + "'": "at most",
	} {
		_, err := loadOpenAI(t, table)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.60s: got %v, want %q", table, err, want)
		}
	}
}

func TestAHeadersVariableIsAKey(t *testing.T) {
	const table = "headers_env = { api-key = 'AZURE' }\nbase_url = "
	env := Env{"AZURE=hush"}
	settings := func(address string) *Config {
		c, err := loadOpenAI(t, table+address)
		if err != nil {
			t.Fatal(err)
		}
		return c.For("local", env)
	}
	run := settings("'https://a.test?v=1'")
	if found := run.FromKeys(); len(found) != 1 || !slices.Equal(found[0].Gateway.KeyNames(), []string{"AZURE"}) {
		t.Errorf("the header is not the service's one key: %+v", found)
	}
	if job := run.JobEnv("local", true, env); len(job.Base) > 0 || !slices.Contains(job.Hide, "AZURE") {
		t.Errorf("a job gets %+v", job)
	}
	if run.Borrow(env, run).Lacks("AZURE") || !run.Borrow(env, settings("'https://b.test?v=1'")).Lacks("AZURE") {
		t.Error("the key is not bound to its address")
	}
}

func TestARunKeepsItsRoute(t *testing.T) {
	own := Env{"HTTPS_PROXY=http://me:hush@p.test:1", "no_proxy=a.test", "SSL_CERT_FILE=ca.pem"}.In("/project")
	run := Defaults("").For("local", own)
	if stored, _ := json.Marshal(run); strings.Contains(string(stored), "hush") {
		t.Errorf("the settings hold the password: %s", stored)
	}
	same := run.Borrow(Env{own[0], "NO_PROXY=*", "SSL_CERT_DIR=/other"}, run)
	if same.Route() != own.Route() || same.Get("SSL_CERT_FILE") != "/project/ca.pem" {
		t.Errorf("from a shell with the same proxy, the run has %v", same)
	}
	other := run.Borrow(Env{"HTTPS_PROXY=http://me:hush@q.test:1"}, run)
	if !other.Lacks("HTTPS_PROXY") || other.Route().Proxy("https://b.test") != "HTTPS_PROXY" {
		t.Errorf("from a shell with another proxy, the run has %v", other)
	}
}
