package model

import (
	"net/http"

	"github.com/packetflow/packetflow/jobs"
)

// sendWithKey makes a request with the key in exactly one header, since Anthropic refuses two.
// That is Authorization, as in the vendors' SDKs. Some services that copy Anthropic's API read
// only X-Api-Key, so there a refused key is tried in the other header, which is kept if it works.
func (s service) sendWithKey(through http.RoundTripper, req *http.Request) (*http.Response, error) {
	if s.key == "" {
		return through.RoundTrip(req)
	}
	ownHeader := s.readsOwnHeader.Load()
	first, err := through.RoundTrip(s.withKey(req, ownHeader))
	if err != nil || s.API != jobs.APIAnthropic || !turnedAway(first) {
		return first, err
	}
	second, err := resend(through, s.withKey(req, !ownHeader))
	switch {
	case err != nil:
		_ = first.Body.Close()
		return nil, err
	case turnedAway(second):
		_ = second.Body.Close()
		return first, nil
	}
	_ = first.Body.Close()
	s.readsOwnHeader.Store(!ownHeader)
	return second, nil
}

// withKey returns a copy of the request that has the key.
func (s service) withKey(req *http.Request, ownHeader bool) *http.Request {
	req = req.Clone(req.Context())
	if ownHeader {
		req.Header.Set("X-Api-Key", s.key)
	} else {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	return req
}

// resend makes a request whose body has been read once.
func resend(through http.RoundTripper, req *http.Request) (*http.Response, error) {
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return nil, err
		}
		req.Body = body
	}
	return through.RoundTrip(req)
}

func turnedAway(resp *http.Response) bool {
	return resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
}
