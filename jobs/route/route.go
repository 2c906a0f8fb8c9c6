// Package route makes HTTP requests as an environment says: through its proxy, and
// trusting its certificate authorities. A daemon serves many shells, so a route
// does not depend on the variables that the process itself was started with.
package route

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const (
	certFile = "SSL_CERT_FILE"
	certDir  = "SSL_CERT_DIR"
)

// Variables lists the names that From reads.
func Variables() []string {
	return []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", certFile, certDir}
}

// Route is the way from one environment to any server. The zero Route is direct, and trusts
// what the system does. Equal routes share their connections. It may hold a proxy's password.
type Route struct {
	secure, plain proxy
	noProxy       string
	// file and dirs name further certificate authorities.
	file, dirs string
}

// From reads an environment. A name in upper case comes before the same in lower case,
// and a relative path starts at the home folder.
func From(getenv func(string) string) Route {
	either := func(name string) (variable, value string) {
		if strings.TrimSpace(getenv(name)) == "" {
			name = strings.ToLower(name)
		}
		return name, strings.TrimSpace(getenv(name))
	}
	var r Route
	r.secure.variable, r.secure.value = either("HTTPS_PROXY")
	r.plain.variable, r.plain.value = either("HTTP_PROXY")
	_, r.noProxy = either("NO_PROXY")
	home := getenv("HOME")
	r.file, r.dirs = absolute(getenv(certFile), home, home), allAbsolute(getenv(certDir), home, home)
	return r
}

// Anchor returns a copy of env, which has NAME=value pairs, in which the paths of
// certificates mean in any folder what they mean in dir.
func Anchor(env []string, dir, home string) []string {
	anchored := make([]string, len(env))
	for i, pair := range env {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case certFile:
			pair = name + "=" + absolute(value, dir, home)
		case certDir:
			pair = name + "=" + allAbsolute(value, dir, home)
		}
		anchored[i] = pair
	}
	return anchored
}

func absolute(path, dir, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func allAbsolute(list, dir, home string) string {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		paths[i] = absolute(path, dir, home)
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// Client follows no redirect, which could carry a request's credentials elsewhere.
func (r Route) Client() *http.Client {
	return &http.Client{Transport: r, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

type contextKey struct{}

// With returns a context whose model calls take a route. The route goes with the call and not
// with the client, because runs with different routes share a client and its concurrency cap.
func With(ctx context.Context, r Route) context.Context {
	return context.WithValue(ctx, contextKey{}, r)
}

// Of returns the route that With gave, or else that of the process's own environment.
func Of(ctx context.Context) Route {
	if r, given := ctx.Value(contextKey{}).(Route); given {
		return r
	}
	return From(os.Getenv)
}

// Split takes a base URL apart: the address without a final slash, and any query with its "?".
// The address of a request is the first, then a path, then the second.
func Split(base string) (address, query string) {
	base, _, _ = strings.Cut(base, "#")
	address, query, _ = strings.Cut(base, "?")
	if query != "" {
		query = "?" + query
	}
	return strings.TrimRight(address, "/"), query
}

// Join adds a path, which begins with a slash, to a base URL that may have a query.
func Join(base, path string) string {
	address, query := Split(base)
	return address + path + query
}
