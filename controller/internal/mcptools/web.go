package mcptools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// webLine is a server that speaks streamable HTTP.
type webLine struct {
	target
	client *http.Client
	// life ends every request.
	life context.Context
	end  context.CancelFunc
	// status is that of the last answer to a POST.
	status atomic.Int64
}

func newWebLine(t target) *webLine {
	w := &webLine{target: t}
	w.life, w.end = context.WithCancel(context.Background())
	w.client = &http.Client{Transport: w, CheckRedirect: staysThere}
	return w
}

// staysThere follows a redirect such as /mcp to /mcp/, but none that would take the tokens elsewhere or turn a POST into a GET.
func staysThere(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 3
	first := earlier[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
	if !sameOrigin || next.Method != first.Method || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// transport may reconnect to read the rest of an answer. That is a GET, and repeats no call.
func (w *webLine) transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: w.URL, HTTPClient: w.client, MaxRetries: 2, DisableStandaloneSSE: true}
}

// delivery is what is known of the POST that carries a call. It travels in the call's context.
type delivery struct {
	tried, connected atomic.Bool
	// status is that of the answer, once there is one.
	status atomic.Int64
}

type deliveryKey struct{}

// failed reports that the server cannot have acted on the call.
func (d *delivery) failed() bool {
	return d.tried.Load() && (!d.connected.Load() || turnsAway(int(d.status.Load())))
}

// throttled reports that the server only wants fewer requests. Its session is sound, and a new one would take more.
func (d *delivery) throttled() bool { return d.status.Load() == http.StatusTooManyRequests }

// RoundTrip adds the tokens, bounds the answer, and notes how far a call has got.
func (w *webLine) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	forget := context.AfterFunc(w.life, cancel)
	release := func() {
		forget()
		cancel()
	}
	call, isCall := ctx.Value(deliveryKey{}).(*delivery)
	isCall = isCall && req.Method == http.MethodPost
	if isCall {
		call.tried.Store(true)
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { call.connected.Store(true) }})
	}
	req = req.Clone(ctx)
	if isCall {
		req.GetBody = nil // without which net/http never sends it again
	}
	for header, variable := range w.HeadersEnv {
		req.Header.Set(header, strings.TrimSpace(w.env.Get(variable)))
	}
	resp, err := w.env.Route().RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	if req.Method == http.MethodPost {
		w.status.Store(int64(resp.StatusCode))
	}
	if isCall {
		call.status.Store(int64(resp.StatusCode))
	}
	resp.Body = body{ReadCloser: http.MaxBytesReader(nil, resp.Body, maxMessage), release: release}
	return resp, nil
}

// turnsAway reports whether a status is given before a server looks at the message.
func turnsAway(status int) bool {
	switch status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests:
		return true
	}
	return false
}

// body releases its request when it is closed.
type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// explain does not repeat the URL, which at some services is itself the secret.
func (w *webLine) explain(err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err.Error()
	}
	if answer := answerIn(err); answer != nil {
		return answer.Message
	}
	why := strings.ReplaceAll(err.Error(), w.URL, "its url")
	switch status := int(w.status.Load()); {
	case errors.Is(err, errSilent):
		return why
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Sprintf("it answered with status %d: check headers_env under [mcp.%s], "+
			`whose variable holds the header's whole value, such as "Bearer TOKEN"`, status, w.name)
	case errors.Is(err, mcp.ErrSessionMissing):
		return "it has ended the session"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		return fmt.Sprintf("it answered with status %d: url under [mcp.%s] must be its final address for streamable HTTP, "+
			"which often ends in /mcp", status, w.name)
	}
	return why
}

func (w *webLine) cut() { w.end() }
