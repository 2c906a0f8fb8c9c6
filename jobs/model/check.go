package model

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

const (
	checkTimeout = connectTimeout + 5*time.Second
	openRouter   = "openrouter.ai"
)

// CheckKey asks the endpoint, of any API, a question that costs no tokens. It
// fails only if the key is plainly refused, or the endpoint is malformed or
// cannot be reached.
func CheckKey(ctx context.Context, endpoint jobs.Endpoint, key string) error {
	return CheckKeys(ctx, endpoint, key)
}

// CheckKeys is CheckKey with all that KeysOf gives.
func CheckKeys(ctx context.Context, endpoint jobs.Endpoint, key string, headerKeys ...string) error {
	endpoint.IdleTimeout = checkTimeout
	s := newService(endpoint, key, headerKeys)
	if err := s.valid(); err != nil {
		return err
	}
	err := s.probe(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	f := classify(err)
	wayIsShut := f == faultFinal && jobs.CodeOf(err) == jobs.CodeAuth // by a proxy or a certificate
	if wayIsShut || f == faultNetwork || f == faultAuth && refusesKey(err) {
		return s.explain(f, err)
	}
	return nil
}

func (s service) probe(ctx context.Context) error {
	address, query := route.Split(s.BaseURL)
	switch {
	case s.API == jobs.APIAnthropic:
		address = strings.TrimSuffix(address, "/v1") + "/v1/models"
	case s.base.Hostname() == openRouter:
		address += "/key" // its list of models is public
	default:
		address += "/models"
	}
	idle, call := s.begin(ctx)
	defer call.end()
	req, err := http.NewRequestWithContext(idle, http.MethodGet, address+query, nil)
	if err != nil {
		return err
	}
	if s.API == jobs.APIAnthropic {
		req.Header.Set("Anthropic-Version", "2023-06-01")
	}
	resp, err := call.client().Do(req)
	if err != nil {
		if idle.Err() != nil {
			return errIdle // connected, and only busy
		}
		return err
	}
	defer resp.Body.Close()
	// Reading to the end keeps the connection for the first real request.
	_, err = io.Copy(io.Discard, io.LimitReader(resp.Body, maxErrorBytes))
	return err
}

// refusesKey tells a bad key from a good one that may not list models.
func refusesKey(err error) bool {
	return !mentions(err, "scope", "permission") && (statusOf(err) == http.StatusUnauthorized || mentions(err, badKey...))
}
