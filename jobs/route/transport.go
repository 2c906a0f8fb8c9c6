package route

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ConnectTimeout bounds the making of a connection, and then its TLS handshake.
const ConnectTimeout = 10 * time.Second

// Error is a failure of the proxy or of a certificate. It names the variable to mend, and holds no login.
type Error struct {
	Message string
	// Lasting says that trying again would only repeat it.
	Lasting bool
	// Absent says that the proxy did not answer. That counts as lasting until it has carried a request.
	Absent bool
}

func (e *Error) Error() string { return e.Message }

// pool has the connections that one route makes for one scheme.
type pool struct {
	*http.Transport
	// distrust is what is wrong with the route's certificate variables, if anything.
	distrust error
	// proxied says that the proxy has carried a request, so that its absence is a lost network and no mistake.
	proxied atomic.Bool
}

type poolKey struct {
	Route
	scheme string
}

var pools sync.Map // of *pool by poolKey

func (k poolKey) pool() *pool {
	if p, ok := pools.Load(k); ok {
		return p.(*pool)
	}
	// The probes find a connection that died while the computer slept long before an idle timeout would.
	p := &pool{Transport: &http.Transport{
		Proxy:                  func(req *http.Request) (*url.URL, error) { return parseProxy(k.proxyFor(req.URL).value), nil },
		OnProxyConnectResponse: checkTunnel,
		DialContext:            (&net.Dialer{Timeout: ConnectTimeout, KeepAlive: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout:    ConnectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost:    32,
		MaxResponseHeaderBytes: 1 << 20,
		IdleConnTimeout:        90 * time.Second,
	}}
	// Reading the authorities takes time, which a model on plain HTTP is spared.
	if k.scheme == "https" || strings.HasPrefix(strings.ToLower(k.plain.value), "https:") {
		p.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
		p.TLSClientConfig.RootCAs, p.distrust = k.authorities()
	}
	first, _ := pools.LoadOrStore(k, p)
	return first.(*pool)
}

// refusal is the status with which a proxy has turned a request down.
type refusal int

func (r refusal) Error() string { return fmt.Sprintf("HTTP %d %s", int(r), http.StatusText(int(r))) }

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode != http.StatusOK {
		return refusal(resp.StatusCode)
	}
	return nil
}

// RoundTrip implements http.RoundTripper. A request that should go through a proxy never goes without.
func (r Route) RoundTrip(req *http.Request) (*http.Response, error) {
	via := r.proxyFor(req.URL)
	if err := via.check(); err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	key := poolKey{r, req.URL.Scheme}
	p := key.pool()
	resp, err := p.RoundTrip(req)
	if err == nil && via.value != "" && resp.StatusCode == http.StatusProxyAuthRequired {
		resp.Body.Close()
		err = refusal(resp.StatusCode)
	}
	var untrusted *tls.CertificateVerificationError
	switch {
	case err == nil:
		p.proxied.CompareAndSwap(false, via.value != "")
		return resp, nil
	case errors.As(err, &untrusted):
		pools.CompareAndDelete(key, p) // the next request reads the files again, which the user may have mended
		return nil, &Error{Lasting: true, Message: r.explainCertificate(untrusted, p.distrust, via)}
	case via.value == "" || req.Context().Err() != nil:
		return nil, err
	}
	return nil, via.explain(err, p.proxied.Load())
}

func (p proxy) check() error {
	switch {
	case p.value != "" && parseProxy(p.value) == nil:
		return &Error{Lasting: true, Message: p.variable + " is not a proxy's address: write it like http://proxy.example:3128, " +
			"and percent-encode any special characters of a user name or password"}
	case LacksLogin(p.value):
		return &Error{Message: "the login for " + p.String() + " was not kept over a restart: export " + p.variable + " again"}
	}
	return nil
}

func (p proxy) String() string {
	return fmt.Sprintf("the proxy %s in %s", parseProxy(p.value).Host, p.variable)
}

// explain words the failure of a request through the proxy. worked says that an earlier one got through.
func (p proxy) explain(err error, worked bool) error {
	var status refusal
	var failed *net.OpError
	errors.As(err, &status)
	switch {
	case status == http.StatusProxyAuthRequired && parseProxy(p.value).User == nil:
		return &Error{Lasting: true, Message: fmt.Sprintf("%s wants a login (%v): write it like http://USER:PASSWORD@HOST:PORT", p, status)}
	case status == http.StatusProxyAuthRequired:
		return &Error{Lasting: true, Message: fmt.Sprintf("%s refused the login (%v): check its user name and password", p, status)}
	case status != 0:
		passing := status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
		return &Error{Lasting: !passing, Message: fmt.Sprintf(
			"%s did not connect to it (%v): check the address, or name its host in NO_PROXY to go without", p, status)}
	case errors.As(err, &failed) && (failed.Op == "proxyconnect" || failed.Op == "socks connect"):
		message := fmt.Sprintf("%s failed (%v): check that variable, or unset it", p, failed.Err)
		return &Error{Lasting: !worked, Absent: true, Message: message}
	}
	return &Error{Message: fmt.Sprintf("%v, through %s", err, p)}
}

func (r Route) explainCertificate(failed *tls.CertificateVerificationError, distrust error, via proxy) string {
	cause := "the certificate is not trusted"
	if via.value != "" {
		cause = fmt.Sprintf("the certificate that came through %s is not trusted", via)
	}
	if !errors.As(failed, new(x509.UnknownAuthorityError)) {
		return fmt.Sprintf("%s (%v): check the address, this machine's clock, and %s", cause, failed.Err, certFile)
	}
	if chain := failed.UnverifiedCertificates; len(chain) > 0 {
		cause += fmt.Sprintf(" (its authority %.100q is unknown)", chain[len(chain)-1].Issuer.String())
	}
	switch {
	case distrust != nil:
		return fmt.Sprintf("%s, and %v", cause, distrust)
	case r.file != "":
		return fmt.Sprintf("%s: add that authority's certificate to %q, which %s names", cause, r.file, certFile)
	case r.dirs != "":
		return fmt.Sprintf("%s: add that authority's certificate to %q, which %s names", cause, r.dirs, certDir)
	}
	return fmt.Sprintf("%s: set %s to a file with that authority's certificate", cause, certFile)
}
