package codingagent_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
	"github.com/packetflow/packetflow/testdata/rig/agents"
)

// claudeRenews has a made-up subscription whose token has expired, as a real
// one's does every few hours. Claude must be able to lock, renew and save it
// from inside the sandbox. The model server takes only the new token.
func claudeRenews(t *trial) {
	proxy, authority := t.tokenService()
	home := t.TempDir()
	drivertest.Write(t.T, home, map[string]string{
		"authority.pem": authority,
		".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "expired", "refreshToken": "first", "expiresAt": 1,
			"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}}`,
	})
	t.spec.Env.Set = []string{
		"HOME=" + home, "HTTPS_PROXY=" + proxy, "NO_PROXY=127.0.0.1", "NODE_EXTRA_CA_CERTS=" + filepath.Join(home, "authority.pem"),
		"ANTHROPIC_BASE_URL=" + t.origin, "CLAUDE_CODE_MAX_RETRIES=0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	t.run(says("Done."))
	t.ends(jobs.Completed, "")
	saved, err := os.ReadFile(filepath.Join(home, ".claude/.credentials.json"))
	must(t.T, err)
	t.has("the saved login", string(saved), `"second"`)
}

// tokenService is a proxy that itself answers for Claude's login service.
func (t *trial) tokenService() (proxyURL, authority string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t.T, err)
	template := &x509.Certificate{
		DNSNames: []string{"platform.claude.com", "api.anthropic.com"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t.T, err)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/oauth/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		const renewed = `{"access_token": %q, "refresh_token": "second", "expires_in": 28800, "scope": "user:inference user:profile"}`
		fmt.Fprintf(w, renewed, agents.Key)
	})
	service := httptest.NewUnstartedServer(mux)
	service.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	service.StartTLS()
	t.Cleanup(service.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", service.Listener.Addr().String())
		if err != nil {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
