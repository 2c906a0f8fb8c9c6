package mcptools

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// redact takes the server's tokens out of what it has said, and makes that valid UTF-8.
// It must come before the text is cut, which could leave a part of one.
func (t target) redact(text string) string {
	for _, name := range t.Tokens() {
		for _, form := range formsOf(strings.TrimSpace(t.env.Get(name))) {
			if len(form) >= jobs.ShortestSecret {
				text = strings.ReplaceAll(text, form, "[secret "+name+"]")
			}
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
