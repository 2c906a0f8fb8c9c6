package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const ollamaTimeout = 5 * time.Second

// Ollama lists the models of an installed Ollama that can hold a conversation,
// those that can call tools first. It is nil unless ollama is on getenv's PATH
// and its server answers.
func Ollama(ctx context.Context, getenv func(string) string) *jobs.Ollama {
	if !slices.ContainsFunc(filepath.SplitList(getenv("PATH")), hasOllama) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ollamaTimeout)
	defer cancel()
	origin := ollamaOrigin(getenv("OLLAMA_HOST"))
	var tags struct{ Models []struct{ Name string } }
	if fetch(ctx, http.MethodGet, origin+"/api/tags", nil, &tags) != nil {
		return nil
	}
	var capable, others []string
	for _, m := range tags.Models {
		var show struct{ Capabilities []string }
		query, _ := json.Marshal(map[string]string{"model": m.Name})
		_ = fetch(ctx, http.MethodPost, origin+"/api/show", query, &show) // without an answer it is only ranked lower
		switch {
		case slices.Contains(show.Capabilities, "tools"):
			capable = append(capable, m.Name)
		case len(show.Capabilities) == 0 || slices.Contains(show.Capabilities, "completion"):
			others = append(others, m.Name)
		}
	}
	return &jobs.Ollama{BaseURL: origin + "/v1", Models: append(capable, others...)}
}

func hasOllama(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "ollama"))
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// ollamaOrigin reads OLLAMA_HOST as Ollama does: the scheme, the host and the
// port are each optional. An address to listen on everywhere means loopback.
func ollamaOrigin(value string) string {
	value = strings.Trim(value, " \t\r\n\"'")
	if ip := net.ParseIP(value); ip != nil && strings.Contains(value, ":") {
		value = "[" + value + "]"
	}
	port := ""
	if !strings.Contains(value, "://") {
		value, port = "http://"+value, "11434"
	}
	u, err := url.Parse(value)
	if err != nil {
		return value
	}
	host := u.Hostname()
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(host, cmp.Or(u.Port(), port)), ":")
	return strings.TrimRight(u.String(), "/")
}

func fetch[T any](ctx context.Context, method, address string, body []byte, into *T) error {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return &ServiceError{Status: resp.StatusCode}
	}
	return json.NewDecoder(io.LimitReader(resp.Body, 8<<20)).Decode(into)
}
