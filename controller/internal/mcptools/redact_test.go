package mcptools

import (
	"testing"

	"github.com/packetflow/packetflow/controller/internal/config"
)

func TestEachPartOfATokenIsMasked(t *testing.T) {
	server := target{
		Server: config.Server{EnvFrom: []string{"DB", "SHORT", "TOKEN"}},
		env:    config.Env{"DB=postgres://me:pass-word@db/main", "SHORT=yes", `TOKEN=Bearer to"ken<12>`},
	}
	for said, want := range map[string]string{
		"postgres://me:pass-word@db/main": "[secret DB]",
		"wrong password pass-word":        "wrong password [secret DB]",
		`got Bearer to"ken<12>, yes`:      "got [secret TOKEN], yes",
		`{"token":"to\"ken<12>"}`:         `{"token":"[secret TOKEN]"}`,
	} {
		if got := server.redact(said); got != want {
			t.Errorf("%q became %q, want %q", said, got, want)
		}
	}
}
