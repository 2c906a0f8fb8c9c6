package gateway

import (
	"fmt"
	"os"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

func TestClientsAreShared(t *testing.T) {
	var g Gateway
	endpoint := jobs.Endpoint{API: jobs.APIAnthropic, Concurrency: 1}
	first := g.Replier("p", endpoint, "one")
	if g.Replier("p", endpoint, "one") != first {
		t.Error("a second run got its own client, and so its own cap")
	}
	if g.Replier("p", endpoint, "two") == first {
		t.Error("a new key got the old key's client")
	}
}

func TestCheckKeyRemembersOnlySuccess(t *testing.T) {
	c := newTalk(t, jobs.APIAnthropic)
	c.replies(model.Reply{})
	check := func() jobs.Code { return jobs.CodeOf(c.gateway.CheckKey(t.Context(), c.endpoint, "later")) }
	equal(c, check(), jobs.CodeAuth)
	c.server.RequireKey("later")
	equal(c, check(), "")
	c.server.RequireKey(testKey)
	equal(c, check(), "")
	equal(c, len(c.server.Requests()), 0)
}

func TestAnthropicIgnoresTheEnvironment(t *testing.T) {
	c := newTalk(t, jobs.APIAnthropic)
	c.replies(model.Reply{Text: "Hello."})
	t.Setenv("ANTHROPIC_API_KEY", "other")
	t.Setenv("ANTHROPIC_BASE_URL", c.server.Origin+"/other")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Other: yes")
	c.server.RequireKey("")
	c.key, c.endpoint.BaseURL = "", c.server.Origin+"/"
	c.reply()
	header := c.last().Header
	equal(c, header.Get("Authorization")+header.Get("X-Api-Key")+header.Get("X-Other"), "")
}

func TestDocListsThePresets(t *testing.T) {
	doc, err := os.ReadFile("../../../docs/providers.md")
	if err != nil {
		t.Fatal(err)
	}
	c := &talk{T: t}
	for _, p := range Presets() {
		c.has(string(doc), fmt.Sprintf("| `%s` | `%s` |", p.Name, p.Endpoint.BaseURL), p.Endpoint.KeyEnv, p.DefaultModel, p.BaseURLEnv)
	}
	for _, name := range []string{"haiku", "sonnet", "opus", "fable"} {
		full, _ := ClaudeAlias(name)
		c.has(string(doc), fmt.Sprintf("| `%s` | `%s` |", name, full))
	}
}
