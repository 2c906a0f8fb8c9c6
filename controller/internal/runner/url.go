package runner

import (
	_ "embed"

	"github.com/dop251/goja"
	nodeurl "github.com/dop251/goja_nodejs/url"
	"github.com/nlnwa/whatwg-url/url"
)

//go:embed url.js
var urlSource string

// urlParts are the properties of a URL that can be both read and set.
var urlParts = map[string]struct {
	get func(*url.Url) string
	set func(*url.Url, string)
}{
	"protocol": {(*url.Url).Protocol, (*url.Url).SetProtocol},
	"username": {(*url.Url).Username, (*url.Url).SetUsername},
	"password": {(*url.Url).Password, (*url.Url).SetPassword},
	"host":     {(*url.Url).Host, (*url.Url).SetHost},
	"hostname": {(*url.Url).Hostname, (*url.Url).SetHostname},
	"port":     {(*url.Url).Port, (*url.Url).SetPort},
	"pathname": {(*url.Url).Pathname, (*url.Url).SetPathname},
	"search":   {(*url.Url).Search, (*url.Url).SetSearch},
	"hash":     {(*url.Url).Hash, (*url.Url).SetHash},
}

// installURL sets up URL and URLSearchParams. Only the second is goja_nodejs's:
// its URL drops a trailing slash, and resolves relative paths from the root.
func (e *engine) installURL() error {
	module, exports := e.vm.NewObject(), e.vm.NewObject()
	if err := module.Set("exports", exports); err != nil {
		return err
	}
	nodeurl.Require(e.vm, module)
	_, err := e.call(goja.MustCompile("<url>", urlSource, true),
		exports.Get("URLSearchParams"), e.vm.ToValue(resolveURL), e.vm.ToValue(urlPart), e.vm.ToValue(withURLPart))
	return err
}

// resolveURL returns the normal form of a URL, or "" if it is not valid.
func resolveURL(text, base string) string {
	parsed, err := url.ParseRef(base, text)
	if err != nil {
		return ""
	}
	return parsed.Href(false)
}

func urlPart(href, part string) (string, error) {
	parsed, err := url.Parse(href)
	if err != nil {
		return "", err
	}
	return urlParts[part].get(parsed), nil
}

func withURLPart(href, part, value string) (string, error) {
	parsed, err := url.Parse(href)
	if err != nil {
		return "", err
	}
	urlParts[part].set(parsed, value)
	return parsed.Href(false), nil
}
