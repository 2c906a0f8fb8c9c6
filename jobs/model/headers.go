package model

import (
	"errors"
	"net/http"
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

// KeysOf reads an endpoint's credentials: its key, and the value of each of its HeadersEnv in order.
func KeysOf(endpoint jobs.Endpoint, getenv func(string) string) (key string, headerKeys []string) {
	for _, variable := range endpoint.HeadersEnv.All() {
		headerKeys = append(headerKeys, getenv(variable))
	}
	if endpoint.KeyEnv != "" {
		key = getenv(endpoint.KeyEnv)
	}
	return key, headerKeys
}

// headerKey is a header whose value is a key.
type headerKey struct{ name, variable, value string }

func pairUp(headers jobs.Headers, values []string) (keys []headerKey) {
	for name, variable := range headers.All() {
		key := headerKey{name: name, variable: variable}
		if len(keys) < len(values) {
			key.value = strings.TrimSpace(values[len(keys)])
		}
		keys = append(keys, key)
	}
	return keys
}

func (s service) checkHeaderKeys() error {
	for _, key := range s.headerKeys {
		if key.value == "" || strings.ContainsFunc(key.value, unicode.IsControl) {
			return jobs.Errorf(jobs.CodeAuth, "%s, for the header %s of %s, is blank or has a line break or control character in it: "+
				"set it to a valid key and try again", key.variable, key.name, s.where())
		}
	}
	return nil
}

// withHeaders is the last step before the network, so the user's headers replace any of the same name.
type withHeaders struct{ service }

// RoundTrip implements http.RoundTripper. A fault of the proxy or a certificate that will not pass
// counts as one of the credentials: it pauses the run at once, for the user to mend.
func (s withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range s.Headers.All() {
		req.Header.Set(name, value)
	}
	for _, key := range s.headerKeys {
		req.Header.Set(key.name, key.value)
	}
	resp, err := route.Of(req.Context()).RoundTrip(req)
	if fault, ok := errors.AsType[*route.Error](err); ok && fault.Lasting {
		return nil, jobs.Errorf(jobs.CodeAuth, "cannot reach %s: %v", s.where(), fault)
	}
	return resp, err
}
