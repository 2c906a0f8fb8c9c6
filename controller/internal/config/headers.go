package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// maxHeaderBytes is the most that common servers take in one header.
const maxHeaderBytes = 8 << 10

var (
	headerName = lazy.Regexp("^[-A-Za-z0-9!#$%&'*+.^_`|~]{1,200}$")
	// ownHeaders belong to the connection or the body, and no other value would work.
	ownHeaders = []string{
		"accept-encoding", "connection", "content-length", "content-type", "host", "keep-alive",
		"proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade",
	}
	// credentialHeaders are those in which services take their key.
	credentialHeaders = []string{"authorization", "api-key", "x-api-key", "x-goog-api-key"}
)

// Headers is a table of HTTP headers: their values, or the variables that hold those.
type Headers map[string]string

// UnmarshalTOML implements toml.Unmarshaler. The decoder by itself would pass over a value that is no table.
func (h *Headers) UnmarshalTOML(decoded any) error {
	table, ok := decoded.(map[string]any)
	if !ok {
		return errors.New("headers are a table")
	}
	*h = Headers{}
	for name, value := range table {
		(*h)[name], ok = value.(string)
		if !ok {
			return errors.New("a header's value is text")
		}
	}
	return nil
}

// lines is the table in the order of its names.
func (h Headers) lines() (lines jobs.Headers) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		lines = lines.With(name, strings.TrimSpace(h[name]))
	}
	return lines
}

func (h Headers) hasCredential() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(h)), isCredential)
}

func isCredential(header string) bool {
	return slices.Contains(credentialHeaders, strings.ToLower(header))
}

// checkHeaders checks a table's headers and headers_env. It repeats no value, which may well be a key.
func checkHeaders(plain, fromEnv Headers) error {
	var seen []string
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(plain)), slices.Sorted(maps.Keys(fromEnv))) {
		lower := strings.ToLower(name)
		switch {
		case !headerName().MatchString(name):
			return errors.New("the name of a header has only letters, digits and marks such as -, with no space or colon")
		case slices.Contains(ownHeaders, lower):
			return fmt.Errorf("the header %s is set by packetflow, and cannot be replaced", name)
		case slices.Contains(seen, lower):
			return fmt.Errorf("the header %s is given twice", name)
		}
		seen = append(seen, lower)
	}
	for _, name := range slices.Sorted(maps.Keys(plain)) {
		switch value := strings.TrimSpace(plain[name]); {
		case isCredential(name):
			return fmt.Errorf("headers.%s: keys are never stored; put it in a variable, and name that in headers_env", name)
		case len(value) > maxHeaderBytes || strings.ContainsFunc(value, unicode.IsControl):
			return fmt.Errorf("headers.%s: a value has at most %d bytes, and no line break or control character", name, maxHeaderBytes)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fromEnv)) {
		if !variableName().MatchString(fromEnv[name]) {
			return fmt.Errorf("headers_env.%s must be the name of a variable, such as GATEWAY_TOKEN, with no $, and not its value", name)
		}
	}
	return nil
}
