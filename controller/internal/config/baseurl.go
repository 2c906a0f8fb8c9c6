package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/jobs"
)

// checkBaseURL refuses an address that cannot be called or stored.
func checkBaseURL(address string) error {
	switch base, err := url.Parse(address); {
	case err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return errors.New(`must be an http or https address, such as "http://127.0.0.1:11434/v1"`)
	case base.User != nil:
		return errors.New("must not hold a password, since it is stored with each job: use api_key_env")
	}
	return nil
}

// CheckEndpoint refuses an address that a variable gave. Load has checked config.toml's own.
func CheckEndpoint(provider string, endpoint jobs.Endpoint) error {
	if err := checkBaseURL(endpoint.BaseURL); err != nil {
		return jobs.Errorf(jobs.CodeInvalid, "provider %q: its _BASE_URL variable %v", provider, err)
	}
	return nil
}

// BaseURLs are the variables that send a preset elsewhere, fit to be stored. A
// value that may hold a password is replaced by one that leads nowhere.
func (e Env) BaseURLs() (set Env) {
	for _, name := range baseURLVariables() {
		if value := e.Get(name); value != "" {
			if checkBaseURL(value) != nil {
				value = "invalid"
			}
			set = append(set, name+"="+value)
		}
	}
	return set
}

// WithBaseURLs has set, from BaseURLs, in place of its own.
func (e Env) WithBaseURLs(set Env) Env {
	names := baseURLVariables()
	return append(slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	}), set...)
}

func baseURLVariables() (names []string) {
	for _, preset := range gateway.Presets() {
		if preset.BaseURLEnv != "" {
			names = append(names, preset.BaseURLEnv)
		}
	}
	return names
}
