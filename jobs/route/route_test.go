package route

import (
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/company"
)

type env map[string]string

func (e env) route() Route { return From(func(name string) string { return e[name] }) }

func (e env) get(t *testing.T, address string) error {
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	resp, err := e.route().Client().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "hello" {
		t.Errorf("%s answered %s: %q", address, resp.Status, body)
	}
	return nil
}

func start(t *testing.T) *company.Network {
	return company.Start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }))
}

func save(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectFault(t *testing.T, err error, lasting bool, words ...string) {
	t.Helper()
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.Lasting != lasting || strings.Contains(err.Error(), company.PasswordCore) ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(fault.Message, word) }) {
		t.Errorf("got %v (%+v), want %q, no password, and lasting %v", err, fault, words, lasting)
	}
}

func TestAuthoritiesAsUsersSaveThem(t *testing.T) {
	n, home := start(t), t.TempDir()
	block, _ := pem.Decode([]byte(n.Authority))
	save(t, home, "ca.pem", n.Authority)
	for _, e := range []env{
		{certFile: save(t, home, "windows.pem", "\ufeff"+strings.ReplaceAll(n.Authority, "\n", "\r\n"))},
		{certFile: save(t, home, "ca.cer", string(block.Bytes))},
		{certFile: "ca.pem", "HOME": home},
		{certFile: "~/ca.pem", "HOME": home},
		{certDir: "/absent:" + home, certFile: "/absent.pem"},
	} {
		if err := e.get(t, n.Direct); err != nil {
			t.Errorf("%v: %v", e, err)
		}
	}
}

func TestCertificateFaults(t *testing.T) {
	n, dir := start(t), t.TempDir()
	good := save(t, dir, "ca.pem", n.Authority)
	t.Setenv(certFile, good) // the process's own variable is no run's
	expectFault(t, env{}.get(t, n.Direct), true, "Company Root", "set SSL_CERT_FILE")
	expectFault(t, env{certFile: save(t, dir, "other", start(t).Authority)}.get(t, n.Direct), true, "add that", certFile)
	expectFault(t, env{certFile: save(t, dir, "page", "<html>")}.get(t, n.Direct), true, certFile, "no certificate")
	expectFault(t, env{certFile: dir}.get(t, n.Direct), true, certFile, "not a plain file")
	expectFault(t, env{certDir: t.TempDir()}.get(t, n.Direct), true, certDir, "no certificate")
	expectFault(t, env{certFile: good, "HTTPS_PROXY": n.Proxy}.get(t, "https://alias.test"), true, "not alias.test", "HTTPS_PROXY")

	late := env{certFile: filepath.Join(dir, "late.pem")}
	expectFault(t, late.get(t, n.Direct), true, certFile, "no such file")
	save(t, dir, "late.pem", n.Authority)
	if err := late.get(t, n.Direct); err != nil {
		t.Errorf("after the file was put there: %v", err)
	}
}

func TestProxy(t *testing.T) {
	const secure, plain = "https://" + company.Host, "http://" + company.Host
	n := start(t)
	good := env{"https_proxy": strings.TrimPrefix(n.Proxy, "http://"), "HTTP_PROXY": n.Proxy + "/\r"}
	good[certFile] = save(t, t.TempDir(), "ca.pem", n.Authority)
	if err := errors.Join(good.get(t, secure), good.get(t, plain), good.get(t, n.Direct)); err != nil || n.Carried.Load() != 2 {
		t.Fatalf("the proxy carried %d of 2: %v", n.Carried.Load(), err)
	}
	expectFault(t, good.get(t, "https://banned.test"), true, "https_proxy", "403", "NO_PROXY")
	expectFault(t, env{"HTTPS_PROXY": n.Anonymous}.get(t, secure), true, "HTTPS_PROXY", "wants a login")
	expectFault(t, env{"http_proxy": strings.Replace(n.Proxy, "staff", "guest", 1)}.get(t, plain), true, "http_proxy", "refused the login")
	expectFault(t, env{"HTTPS_PROXY": "http://staff:" + company.Password + "@127.0.0.1"}.get(t, secure), true, "percent-encode")
	expectFault(t, env{"HTTPS_PROXY": Storable("HTTPS_PROXY", n.Proxy)}.get(t, secure), false, "export HTTPS_PROXY again")

	n.CloseProxy()
	expectFault(t, env{"HTTPS_PROXY": n.Proxy}.get(t, secure), true, "HTTPS_PROXY", "refused")
	// One that has worked is a network that may come back.
	expectFault(t, good.get(t, secure), false, "https_proxy")
}

func TestNoProxy(t *testing.T) {
	e := env{"HTTPS_PROXY": "p.test:1", "no_proxy": "A.test, .b.test *.c.test,d.test:8443,192.0.2.0/24,198.51.100.1,[2001:db8::1]:443,"}
	for _, host := range []string{
		"a.test", "x.A.test.", "b.test", "x.b.test", "x.c.test", "d.test:8443", "192.0.2.9", "198.51.100.1:1", "[2001:db8::1]",
		"localhost:1", "127.0.0.2", "[::1]",
	} {
		if e.route().Proxy("https://"+host) != "" {
			t.Errorf("%s goes through the proxy", host)
		}
	}
	for _, host := range []string{"aa.test", "a.test.other.test", "d.test", "203.0.113.1", "[2001:db8::1]:1"} {
		if e.route().Proxy("https://"+host) != "HTTPS_PROXY" {
			t.Errorf("%s goes without the proxy", host)
		}
	}
	e["NO_PROXY"] = "*"
	if e.route().Proxy("https://aa.test") != "" {
		t.Error("* leaves a host out")
	}
}

func TestStorable(t *testing.T) {
	for value, want := range map[string]string{
		"p.test:1":                  "p.test:1",
		"me:secret@p.test:1":        "http://withheld@p.test:1",
		"socks5://secret@p.test":    "socks5://withheld@p.test",
		"http://me:se@cret@p.test/": "http://withheld@p.test",
		"http://me:12#34@p.test":    "invalid://",
		"http://me:12/34@p.test":    "invalid://",
		"http://me:se%cret@p.test":  "invalid://",
		"invalid://":                "invalid://",
	} {
		if got := Storable("https_proxy", value); got != want {
			t.Errorf("%s is stored as %s, want %s", value, got, want)
		}
	}
}

func TestJoin(t *testing.T) {
	for base, want := range map[string]string{
		"https://a.test/v1/":               "https://a.test/v1/models",
		"https://a.test/v1/?v=1&p=a%2Fb/":  "https://a.test/v1/models?v=1&p=a%2Fb/",
		"https://a.test?v=preview#section": "https://a.test/models?v=preview",
	} {
		if got := Join(base, "/models"); got != want {
			t.Errorf("%s gives %s, want %s", base, got, want)
		}
	}
}
