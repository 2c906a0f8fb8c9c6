package mcptools

import (
	"net/url"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/mask"
	"github.com/packetflow/packetflow/jobs/route"
)

// redact takes the server's secrets out of what it has said, and makes the text valid UTF-8.
// Call it before cutting a text, since a cut could leave a part of a secret that is no longer found.
func (t target) redact(text string) string {
	return strings.ToValidUTF8(mask.New(t.secrets()).Text(text), "\uFFFD")
}

// secrets are NAME=value pairs: the server's tokens, and any proxy's login, which a program is given too.
func (t target) secrets() (pairs []string) {
	add := func(name, value string) {
		if len(value) >= jobs.ShortestSecret {
			pairs = append(pairs, name+"="+value)
		}
	}
	for _, name := range t.Tokens() {
		for _, part := range partsOf(strings.TrimSpace(t.env.Get(name))) {
			add(name, part)
		}
	}
	for _, name := range route.Variables() {
		add(name, route.Login(name, t.env.Get(name)))
	}
	return pairs
}

// partsOf is a token and the parts that a server may repeat alone: each word, as in
// "Bearer TOKEN", and the password of an address, such as a database's.
func partsOf(token string) []string {
	parts := append([]string{token}, strings.Fields(token)...)
	if address, err := url.Parse(token); err == nil {
		password, _ := address.User.Password()
		parts = append(parts, password)
	}
	return parts
}
