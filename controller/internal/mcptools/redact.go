package mcptools

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/route"
)

// redact takes the server's tokens out of what it has said, and any proxy's login, which a program is
// given too. It makes the text valid UTF-8, and must come before a cut, which could leave a part of one.
func (t target) redact(text string) string {
	type secret struct{ name, form string }
	var secrets []secret
	for _, name := range t.Tokens() {
		for _, form := range formsOf(strings.TrimSpace(t.env.Get(name))) {
			secrets = append(secrets, secret{name, form})
		}
	}
	for _, name := range route.Variables() {
		secrets = append(secrets, secret{name, route.Login(name, t.env.Get(name))})
	}
	// The longest go first, so that one which holds another goes whole.
	slices.SortStableFunc(secrets, func(a, b secret) int { return len(b.form) - len(a.form) })
	for _, s := range secrets {
		if len(s.form) >= jobs.ShortestSecret {
			text = strings.ReplaceAll(text, s.form, "[secret "+s.name+"]")
		}
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// formsOf are a value as it is and as JSON and URLs have it, then each word of it,
// as in "Bearer TOKEN", and the password of an address, as a database's has.
func formsOf(value string) []string {
	quoted, _ := json.Marshal(value) // a string always encodes
	forms := append([]string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)}, strings.Fields(value)...)
	if address, err := url.Parse(value); err == nil {
		password, _ := address.User.Password()
		forms = append(forms, password)
	}
	return forms
}
