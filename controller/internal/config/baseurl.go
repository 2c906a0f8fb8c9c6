package config

import (
	"errors"
	"net/url"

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
