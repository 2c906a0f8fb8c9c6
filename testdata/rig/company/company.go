// Package company is a company's network on loopback: a service whose certificate comes from
// a private authority, and a proxy that is the only way to it. The proxy dials nothing else.
package company

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"
)

const (
	// Host is the service's name, which only the proxy knows.
	Host = "model.test"
	// Password has characters that an address must escape. PasswordCore is a part of it in any form.
	Password     = PasswordCore + "@/#"
	PasswordCore = "pw-51d0c7e2"

	user = "staff"
)

// Network ends with its test.
type Network struct {
	// Authority is the certificate to trust, as PEM.
	Authority string
	// Direct is the service's address on loopback, which needs no proxy.
	Direct string
	// Proxy is the proxy's address with its login, and Anonymous the same without.
	Proxy, Anonymous string
	// Carried counts the tunnels and plain requests that the proxy has let through.
	Carried atomic.Int64

	service *httptest.Server
	proxy   *httptest.Server
}

// Start serves a handler as https://model.test and http://model.test.
func Start(t testing.TB, service http.Handler) *Network {
	t.Helper()
	n := &Network{service: httptest.NewUnstartedServer(service)}
	authority, leaf := issue(t)
	n.service.EnableHTTP2 = true
	n.service.TLS = &tls.Config{Certificates: []tls.Certificate{leaf}}
	n.service.Config.ErrorLog = log.New(io.Discard, "", 0) // refused handshakes are expected
	n.service.StartTLS()
	n.proxy = httptest.NewServer(http.HandlerFunc(n.serveProxy))
	t.Cleanup(func() {
		n.CloseProxy()
		n.service.Close()
	})
	n.Authority = authority
	n.Direct = n.service.URL
	n.Anonymous = n.proxy.URL
	n.Proxy = (&url.URL{Scheme: "http", User: url.UserPassword(user, Password), Host: n.proxy.Listener.Addr().String()}).String()
	return n
}

// CloseProxy stops the proxy, and cuts its tunnels.
func (n *Network) CloseProxy() {
	n.service.CloseClientConnections()
	n.proxy.Close()
}

func (n *Network) serveProxy(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+Password)):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.URL.Hostname() != Host && r.URL.Hostname() != "alias.test":
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodConnect:
		n.Carried.Add(1)
		n.tunnel(w)
	default:
		n.Carried.Add(1)
		n.service.Config.Handler.ServeHTTP(w, r)
	}
}

func (n *Network) tunnel(w http.ResponseWriter) {
	service, err := net.Dial("tcp", n.service.Listener.Addr().String())
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer service.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		_, _ = io.Copy(service, buffered)
		_ = service.Close()
	}()
	_, _ = io.Copy(client, service)
}

// issue makes an authority, and a certificate of its for Host and loopback. alias.test is not in it.
func issue(t testing.TB) (authority string, leaf tls.Certificate) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Company Root"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	sign := func(template *x509.Certificate) []byte {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		der, err := x509.CreateCertificate(rand.Reader, template, root, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	authority = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sign(root)}))
	der := sign(&x509.Certificate{Subject: pkix.Name{CommonName: Host}, DNSNames: []string{Host}, IPAddresses: []net.IP{{127, 0, 0, 1}}})
	return authority, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}
