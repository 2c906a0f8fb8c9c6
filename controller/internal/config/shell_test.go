package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
)

func TestAKeyIsBorrowedOnlyForTheAddressThatItCameWith(t *testing.T) {
	table := func(name, address string) string {
		return fmt.Sprintf("[providers.%s]\napi = \"openai-chat\"\nbase_url = %q\napi_key_env = \"KEY\"\n", name, address)
	}
	type shell struct {
		file string
		env  Env
	}
	toA, toB := shell{env: Env{"OPENAI_BASE_URL=http://a"}}, shell{env: Env{"OPENAI_BASE_URL=http://b"}}
	for name, c := range map[string]struct {
		first, later shell
		variable     string
		lent         bool
	}{
		"the same variable":  {toA, toA, "OPENAI_API_KEY", true},
		"another variable":   {toA, toB, "OPENAI_API_KEY", false},
		"a variable no more": {toA, shell{}, "OPENAI_API_KEY", false},
		"a variable now":     {shell{}, toB, "OPENAI_API_KEY", false},
		"another's variable": {shell{}, toB, "ANTHROPIC_API_KEY", true},
		"a renamed table":    {shell{table("old", "http://a"), nil}, shell{table("new", "http://a"), nil}, "KEY", true},
		"an edited table":    {shell{table("own", "http://a"), nil}, shell{table("own", "http://b"), nil}, "KEY", false},
		"a removed table":    {shell{table("own", "http://a"), nil}, shell{}, "KEY", false},
	} {
		run := mustLoad(t, c.first.file).For("local", c.first.env)
		env := append(c.later.env, c.variable+"=secret", "PATH=/bin")
		got := run.Borrow(env, mustLoad(t, c.later.file).For("local", env))
		address := c.first.env.Get("OPENAI_BASE_URL")
		if (got.Get(c.variable) != "") != c.lent || got.Get("PATH") != "/bin" || got.Get("OPENAI_BASE_URL") != address {
			t.Errorf("%s: the run got %q", name, got)
		}
	}
}

func TestStoredSettingsHoldNoSecretAndComeBackWhole(t *testing.T) {
	file := "[policy]\ntools = []\nshell = \"ask\"\n[limits]\njob_timeout = \"90s\"\n[computers.other]\nenv = { THEIRS = \"secret\" }\n"
	settings := mustLoad(t, file).For("box", Env{"OPENAI_API_KEY=secret", "OPENAI_BASE_URL=http://me:secret@a", "HOME=/h"})
	stored, err := json.Marshal(settings)
	if err != nil || bytes.Contains(stored, []byte("secret")) {
		t.Fatalf("%s: %v", stored, err)
	}
	var back Config
	if err := json.Unmarshal(stored, &back); err != nil || !reflect.DeepEqual(&back, settings) {
		t.Errorf("%+v came back as %+v: %v", settings, back, err)
	}
}
