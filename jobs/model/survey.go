package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/servers"
)

const (
	// leastWindow leaves a few thousand tokens to work in, beside the system
	// prompt, the tools and the quarter that is kept for the reply.
	leastWindow = 8192
	// strangerLasts is how long a service that is none of the known servers goes without another survey.
	strangerLasts = 5 * time.Minute
)

// survey is what the endpoint last told of one model.
type survey struct {
	jobs.ModelServer
	ended time.Time
	// early says that the server or the model was not up yet, so that it is worth asking again after a reply.
	early bool
}

func (c *client) serverOf(model string) survey { return c.surveys.get(model, survey{}) }

// Survey implements Client.
func (c *client) Survey(ctx context.Context, model string) (jobs.ModelServer, error) {
	if c.valid() != nil || servers.IsHosted(c.base.Hostname()) {
		return jobs.ModelServer{}, nil //nolint:nilerr // a request reports a bad address
	}
	server := c.askServer(ctx, model, true)
	chosen := c.ContextWindow > 0 && c.ContextWindow <= server.Window
	if server.Window == 0 || server.Window >= leastWindow || chosen {
		return server, nil
	}
	return server, jobs.Errorf(jobs.CodeInvalid, "%s at %s has a context of %d tokens, and a job needs at least %d: %s",
		server.Kind, c.where(), server.Window, leastWindow, servers.HowToRaise(server)).With(jobs.Refused)
}

// askServer surveys the server. Those who ask at the same time share one answer.
// With mayBeEarly, a server that cannot tell yet is asked again after its next reply.
func (c *client) askServer(ctx context.Context, model string, mayBeEarly bool) jobs.ModelServer {
	began := time.Now()
	select {
	case c.surveying <- struct{}{}:
		defer func() { <-c.surveying }()
	case <-ctx.Done():
		return c.serverOf(model).ModelServer
	}
	last := c.serverOf(model)
	stranger := last.Kind == "" && !last.early && time.Since(last.ended) < strangerLasts
	justAnswered := last.ended.After(began) && (mayBeEarly || !last.early)
	if stranger || justAnswered {
		return last.ModelServer
	}
	server, err := servers.Survey(serverAPI{ctx, c.service}, model)
	if ctx.Err() != nil {
		return last.ModelServer
	}
	down := err != nil && (classify(err) == faultNetwork || statusOf(err) >= http.StatusInternalServerError)
	untold := down || errors.Is(err, servers.ErrNoModels) || server.Kind != "" && server.Window == 0
	if untold && last.Window > 0 {
		server = last.ModelServer // the best guess until it tells again
	}
	if c.Concurrency > 1 {
		server.Shared = false // the user knows better than a guess
	}
	c.surveys.set(model, survey{ModelServer: server, ended: time.Now(), early: untold && mayBeEarly})
	return server
}

// lacksV1 reports whether a request failed because the base URL is a local server's bare address,
// under which the survey has found its API at /v1. LM Studio answers an unknown path with 200.
func (c *client) lacksV1(model string, err error) bool {
	bare := c.API != jobs.APIAnthropic && !strings.HasSuffix(strings.TrimRight(c.base.Path, "/"), "/v1")
	unknownPath := statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusOK
	return bare && unknownPath && c.serverOf(model).Kind != ""
}

// serverAPI is the servers.API of an endpoint, for as long as one survey lasts.
type serverAPI struct {
	ctx     context.Context
	service service
}

func (a serverAPI) Get(path string, query url.Values, answer any) error {
	a.service.IdleTimeout = checkTimeout
	return a.send(http.MethodGet, path, query, nil, answer)
}

func (a serverAPI) Post(path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return a.send(http.MethodPost, path, nil, body, answer)
}

// send makes a request as a turn does, so with the same key, headers, proxy and bounds.
func (a serverAPI) send(method, path string, query url.Values, body []byte, answer any) error {
	address := *a.service.base
	address.Path, address.RawPath = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/v1")+path, ""
	address.RawQuery = strings.Trim(address.RawQuery+"&"+query.Encode(), "&")
	ctx, call := a.service.begin(a.ctx)
	defer call.end()
	call.unstreamed = true
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := call.client().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxEventBytes))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, answer)
}
