package route

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// withheld stands for a proxy's login in a value that has been stored.
const withheld = "withheld"

// proxy is a variable that may name a proxy.
type proxy struct{ variable, value string }

// proxyFor is the proxy for an address. It is the zero proxy if the address is to be reached directly.
func (r Route) proxyFor(address *url.URL) proxy {
	p, port := r.plain, "80"
	if address.Scheme == "https" {
		p, port = r.secure, "443"
	}
	if p.value == "" || bypasses(r.noProxy, address.Hostname(), cmp.Or(address.Port(), port)) {
		return proxy{}
	}
	return p
}

// Proxy returns the variable whose proxy carries requests to an address, or "" if they go directly.
func (r Route) Proxy(address string) (variable string) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return r.proxyFor(parsed).variable
}

// parseProxy is nil for a value that is no proxy's address. The scheme is optional.
func parseProxy(value string) *url.URL {
	value = strings.TrimSpace(value)
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	parsed, err := url.Parse(value)
	if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, parsed.Scheme) {
		return nil
	}
	// A password with a bare / ? or # in it would pass for a port and a path.
	if strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return nil
	}
	return &url.URL{Scheme: parsed.Scheme, User: parsed.User, Host: parsed.Host}
}

// Storable returns the value of one of Variables without any login, so that it may be stored and shown.
// A value that does not parse could have a password anywhere in it, so it is replaced by one that is just as invalid.
func Storable(name, value string) string {
	if !namesProxy(name) || strings.TrimSpace(value) == "" {
		return value
	}
	parsed := parseProxy(value)
	switch {
	case parsed == nil:
		return "invalid://"
	case parsed.User == nil:
		return value
	}
	parsed.User = url.User(withheld)
	return parsed.String()
}

func namesProxy(variable string) bool {
	return strings.EqualFold(variable, "HTTPS_PROXY") || strings.EqualFold(variable, "HTTP_PROXY")
}

// Login returns the USER:PASSWORD in the value of one of Variables, as it is written there, or else "".
func Login(name, value string) string {
	end := strings.LastIndex(value, "@")
	if !namesProxy(name) || end < 0 || LacksLogin(value) {
		return ""
	}
	if _, login, found := strings.Cut(value[:end], "://"); found {
		return login
	}
	return value[:end]
}

// Shown is a proxy's address for a message, with placeholders for any login.
func Shown(value string) string {
	return strings.Replace(Storable("HTTP_PROXY", value), "://"+withheld+"@", "://USER:PASSWORD@", 1)
}

// LacksLogin reports whether Storable has taken a login out of a value.
func LacksLogin(value string) bool { return strings.Contains(value, "://"+withheld+"@") }

// IsLoopback reports whether a host's name or address stands for the machine that uses it.
func IsLoopback(host string) bool {
	host = plainHost(host)
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

func plainHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// bypasses reports whether a host is reached without the proxy. Loopback always is, since a proxy
// would take it for its own. An entry of NO_PROXY is *, a range of addresses, or an address or
// a domain with an optional port.
//
// x/net/http/httpproxy does this too, but would put a second copy of IDNA's tables in the agent.
func bypasses(noProxy, host, port string) bool {
	if IsLoopback(host) {
		return true
	}
	host = plainHost(host)
	ip, _ := netip.ParseAddr(host)
	entries := strings.FieldsFunc(strings.ToLower(noProxy), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return slices.ContainsFunc(entries, func(entry string) bool {
		if block, err := netip.ParsePrefix(entry); err == nil {
			return block.Contains(ip)
		}
		name, only, err := net.SplitHostPort(entry)
		if err != nil {
			name, only = strings.Trim(entry, "[]"), port
		}
		if only != port {
			return false
		}
		if other, err := netip.ParseAddr(name); err == nil {
			return other == ip
		}
		domain := strings.Trim(strings.TrimPrefix(name, "*"), ".")
		return name == "*" || !ip.IsValid() && (host == domain || strings.HasSuffix(host, "."+domain))
	})
}
