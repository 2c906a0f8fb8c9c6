package model

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

const ollamaTimeout = 5 * time.Second

// Ollama lists the models of an installed Ollama that can hold a conversation,
// those that can call tools first. It is nil unless ollama is on getenv's PATH
// and its server answers, by the route that getenv gives.
func Ollama(ctx context.Context, getenv func(string) string) *jobs.Ollama {
	if !slices.ContainsFunc(filepath.SplitList(getenv("PATH")), hasOllama) {
		return nil
	}
	ctx, cancel := context.WithTimeout(route.With(ctx, route.From(getenv)), ollamaTimeout)
	defer cancel()
	baseURL := ollamaOrigin(getenv("OLLAMA_HOST")) + "/v1"
	api := serverAPI{ctx, newService(jobs.Endpoint{BaseURL: baseURL}, "", nil)}
	var tags struct{ Models []struct{ Name string } }
	if api.service.valid() != nil || api.Get("/api/tags", nil, &tags) != nil {
		return nil
	}
	var capable, others []string
	for _, m := range tags.Models {
		var show struct{ Capabilities []string }
		_ = api.Post("/api/show", map[string]string{"model": m.Name}, &show) // without an answer it is only ranked lower
		switch {
		case slices.Contains(show.Capabilities, "tools"):
			capable = append(capable, m.Name)
		case len(show.Capabilities) == 0 || slices.Contains(show.Capabilities, "completion"):
			others = append(others, m.Name)
		}
	}
	return &jobs.Ollama{BaseURL: baseURL, Models: append(capable, others...)}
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
