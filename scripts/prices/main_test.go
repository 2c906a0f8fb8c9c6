package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheListIsRefreshedWholeOrNotAtAll(t *testing.T) {
	const models = `{"models": {
		"long": {"modalities": {"output": ["text"]}, "cost": {"input": 1, "output": 2, "cache_read": 0.1,
			"tiers": [{"input": 3, "output": 4, "tier": {"type": "context", "size": 200000}}]}},
		"unpriced": {"modalities": {"output": ["text"]}},
		"music": {"modalities": {"output": ["text", "audio"]}, "cost": {"input": 0, "output": 0}}}}`
	var entries []string
	for _, id := range providers {
		entries = append(entries, fmt.Sprintf("%q: %s", id, models))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "{"+strings.Join(entries, ",")+"}")
	}))
	defer server.Close()
	out, partial := filepath.Join(t.TempDir(), "list.txt"), filepath.Join(t.TempDir(), "api.json")
	if err := refresh(server.URL, out, "a test", "2026-01-31"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(partial, []byte("{"+entries[0]+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := refresh(partial, out, "a part", ""); err == nil {
		t.Error("a list of one provider was taken")
	}
	data, _ := os.ReadFile(out)
	const gemini = "\ngemini/long\t0\t1\t2\t0.1\t1\ngemini/long\t200000\t3\t4\t3\t3\ngroq/"
	for _, want := range []string{"# Source: a test\n# Taken: 2026-01-31\n", gemini} {
		if !strings.Contains(string(data), want) {
			t.Errorf("%q is missing from\n%s", want, data)
		}
	}
}
