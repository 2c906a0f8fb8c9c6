package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// The server here parses neither its model's thoughts nor, at first, its tool calls.
func TestAnOpenModelsMarkupIsNoResult(t *testing.T) {
	t.Parallel()
	const written = `<tool_call>{"name":"read_file","arguments":{"path":"note.txt"}}</tool_call>`
	script := func(r model.Request) model.Reply {
		switch {
		case r.Turn == 0 || r.Model == "stubborn":
			return model.Reply{Text: "<think>Musing.</think>\n" + written}
		case len(r.Results) == 0:
			return callsTool("read_file", map[string]string{"path": "note.txt"})
		}
		return model.Reply{Text: "<think>Musing.</think>\nIt says " + r.Results[0].Text}
	}
	server := model.Start(script)
	defer server.Close()
	var config strings.Builder
	for _, from := range []string{"controller", "computer"} {
		fmt.Fprintf(&config, "[providers.by-%[1]s]\napi = \"openai-chat\"\nbase_url = %[2]q\nfrom = %[1]q\n", from, server.URL)
	}
	w := world.New(t, world.Options{NoBox: true, Config: config.String()})
	w.Write("note.txt", "marmalade\n")
	workflow(w, "read", `prompt = "Read the note."`)

	for _, provider := range []string{"by-controller", "by-computer"} {
		answered := w.Run("workflows", "run", "read", "--model", provider+"/willing")
		expect(t, answered, 0, "It says", "marmalade")
		stuck := w.Run("workflows", "run", "read", "--model", provider+"/stubborn")
		expect(t, stuck, 1, "keeps writing its tool calls as text", "--jinja")
		if shown := answered.Stdout + stuck.Stdout; strings.Contains(shown, "Musing") || strings.Contains(shown, "<tool_call>") {
			t.Errorf("markup is in the results of %s:\n%s", provider, shown)
		}
	}
}
