package model

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/awake"
	"github.com/packetflow/packetflow/jobs/route"
)

const (
	// A local model may be silent for minutes while it loads and reads.
	defaultIdleTimeout = 10 * time.Minute
	connectTimeout     = route.ConnectTimeout
	maxErrorBytes      = 64 << 10
)

var errIdle = errors.New("the idle timeout passed")

// networkError is a request that got no response at all.
type networkError struct{ error }

// service is an endpoint with its key.
type service struct {
	jobs.Endpoint
	key        string
	headerKeys []headerKey
	base       *url.URL // nil if BaseURL is malformed
	// readsOwnHeader is set once the service has taken the key in X-Api-Key, and not in Authorization.
	readsOwnHeader *atomic.Bool
}

func newService(endpoint jobs.Endpoint, key string, headerKeys []string) service {
	base, _ := url.Parse(endpoint.BaseURL) // valid reports it
	return service{
		Endpoint: endpoint, key: strings.TrimSpace(key), headerKeys: pairUp(endpoint.HeadersEnv, headerKeys),
		base: base, readsOwnHeader: new(atomic.Bool),
	}
}

func (s service) valid() error {
	if s.base == nil || s.base.Host == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		return jobs.Errorf(jobs.CodeInvalid,
			"the provider's base URL %q is not an http or https address: write it like http://127.0.0.1:11434/v1",
			s.redact(s.BaseURL))
	}
	if strings.ContainsFunc(s.key, unicode.IsControl) {
		return jobs.Errorf(jobs.CodeAuth, "the key for %s has a line break or control character in it: %s", s.where(), s.keyAdvice())
	}
	return s.checkHeaderKeys()
}

// where names the endpoint without any password or query in its address.
func (s service) where() string {
	return s.redact(s.base.Scheme + "://" + s.base.Host + s.base.EscapedPath())
}

func (s service) idleTimeout() time.Duration { return cmp.Or(s.IdleTimeout, defaultIdleTimeout) }

// call is the HTTP side of one attempt. It alone handles the key, so no SDK
// can log it or send it elsewhere.
type call struct {
	service
	// heard is set whenever bytes come, which puts the idle timeout off.
	heard     atomic.Bool
	stopClock func() time.Duration
	cancel    context.CancelCauseFunc
	// answered says that a response came, and accepted that it was a success.
	answered, accepted bool
	// unstreamed says that the answer is due as one JSON object, which its reader bounds.
	unstreamed bool
}

// begin starts a call. Its context ends with errIdle when the service has
// been silent for too long, and with a tooLarge when it has sent too much.
func (s service) begin(ctx context.Context) (context.Context, *call) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &call{service: s, cancel: cancel}
	idle := awake.Limit{Time: s.idleTimeout(), Cause: errIdle, Renewed: func() bool { return c.heard.Swap(false) }}
	ctx, c.stopClock = idle.Start(ctx)
	return ctx, c
}

func (c *call) end() {
	c.stopClock()
	c.cancel(nil)
}

func (c *call) client() *http.Client {
	return &http.Client{Transport: c, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if req.URL.Scheme != c.base.Scheme || !strings.EqualFold(req.URL.Host, c.base.Host) || len(via) > 5 {
			return jobs.Errorf(jobs.CodeInvalid, "%s redirects to %s://%s%s, and was not followed: "+
				"if you trust that address, make it the provider's base_url in config.toml",
				c.where(), req.URL.Scheme, req.URL.Host, req.URL.EscapedPath())
		}
		return nil
	}}
}

// RoundTrip implements http.RoundTripper.
func (c *call) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.sendWithKey(withHeaders{c.service}, req)
	if final, ok := errors.AsType[*jobs.Error](err); ok {
		return nil, final
	}
	if err != nil {
		return nil, &networkError{err}
	}
	c.answered = true
	c.heard.Store(true)
	success := resp.StatusCode < http.StatusMultipleChoices
	kind := resp.Header.Get("Content-Type")
	// A web page or a plain object where a stream is due: a wrong address, or an error.
	page := success && req.Method == http.MethodPost && !c.unstreamed &&
		(strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "application/json"))
	if resp.StatusCode >= http.StatusBadRequest || page {
		defer resp.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status is enough without it
		return nil, &ServiceError{Status: resp.StatusCode, Body: string(body), header: resp.Header}
	}
	c.accepted = success
	if !c.unstreamed {
		resp.Body = &watchedBody{ReadCloser: resp.Body, call: c, meter: streamMeter{api: c.API}}
	}
	return resp, nil
}

// watchedBody puts the idle timeout off while bytes come, and ends the call when too many have.
type watchedBody struct {
	io.ReadCloser
	call  *call
	meter streamMeter
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if excess := b.meter.add(p[:n]); excess != nil {
		b.call.cancel(excess)
		return 0, excess
	}
	b.call.heard.Store(true)
	return n, err
}
