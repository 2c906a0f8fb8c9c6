package config

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

var (
	keyInQuery    = lazy.Regexp(`(?i)(^|&)((api|subscription)[-_]?)?key=|(^|&)(access_)?token=`)
	errKeyInQuery = errors.New("must not hold a key in its query, since it is stored with each job: use api_key_env or headers_env")
)

// checkBaseURL refuses an address that cannot be called or stored.
func checkBaseURL(address string) error {
	switch base, err := url.Parse(address); {
	case err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return errors.New(`must be an http or https address, such as "http://127.0.0.1:11434/v1"`)
	case base.User != nil:
		return errors.New("must not hold a password, since it is stored with each job: use api_key_env")
	case keyInQuery().MatchString(base.RawQuery):
		return errKeyInQuery
	case strings.ContainsFunc(base.RawQuery, unicode.IsSpace):
		return errors.New("has a space in its query: remove it, or write it as %20")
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

// IsLoopback reports whether an address means a different service on each machine.
func IsLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && route.IsLoopback(parsed.Hostname())
}

// CheckReachable refuses a model on the laptop's loopback, if these settings are used on another machine.
func (c *Config) CheckReachable(choice Choice) error {
	if !c.Elsewhere || choice.Gateway == nil || !IsLoopback(choice.Gateway.BaseURL) {
		return nil
	}
	return jobs.Errorf(jobs.CodeInvalid, "provider %q is at %s on your machine, which a handed-off run cannot reach: "+
		`choose another with --model, or if the computer has that service set from = "computer" under %s`,
		choice.Model.Provider, choice.Gateway.BaseURL, providerTable(choice.Model.Provider))
}

// HowToCallThere says how to have a computer make the calls of a provider that the controller calls.
func (c *Config) HowToCallThere(choice Choice) string {
	name := choice.Model.Provider
	if choice.Gateway.API == jobs.APIAnthropic {
		return "forward its port with ssh -L"
	}
	settings := `from = "computer"`
	if c.Providers[name].BaseURL == "" && c.provider(name).defaultModel != "" { // the address is a variable's, which stays here
		settings += fmt.Sprintf(" and base_url = %q", choice.Gateway.BaseURL)
	}
	return fmt.Sprintf("set %s under %s in %s", settings, providerTable(name), c.Path)
}
