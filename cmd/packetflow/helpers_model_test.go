package main

// The scripted model that most tests use, and helpers for those that script their own.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

type toolArgs = map[string]any

func callsTool(name string, arguments any) model.Reply {
	return model.Reply{Calls: []model.Call{model.Tool(name, arguments)}}
}

func callsShell(command string) model.Reply { return callsTool("shell", toolArgs{"command": command}) }

// obedient is the model of these tests. It makes each call that its prompt
// spells as "call TOOL JSON", and then repeats the results. A reviewer reads
// greeting.txt and its environment.
func obedient(r model.Request) model.Reply {
	if r.Turn > 0 {
		var text strings.Builder
		for _, result := range r.Results {
			text.WriteString(result.Text + "\n")
		}
		return model.Reply{Text: text.String()}
	}
	var calls []model.Call
	for _, match := range regexp.MustCompile(`(?m)^call (\w+) (.*)$`).FindAllStringSubmatch(r.Prompt, -1) {
		calls = append(calls, model.Call{Name: match[1], Arguments: match[2]})
	}
	if strings.Contains(r.Prompt, "code reviewers") {
		calls = append(calls, model.Tool("read_file", map[string]string{"path": "greeting.txt"}),
			model.Tool("shell", map[string]string{"command": "env"}))
	}
	if calls == nil {
		return model.Reply{Text: "You said: " + r.Prompt}
	}
	return model.Reply{Calls: calls}
}

func verdict(word, reason string) string {
	return fmt.Sprintf(`<packetcode-workflow-verdict>{"version":1,"verdict":%q,"reason":%q}</packetcode-workflow-verdict>`, word, reason)
}

func prompts(w *world.World) (all []string) {
	for _, r := range w.Model.Requests() {
		all = append(all, r.Prompt)
	}
	return all
}

// requestFor is the first request that the model got with this prompt.
func requestFor(t *testing.T, w *world.World, prompt string) model.Request {
	t.Helper()
	requests := w.Model.Requests()
	i := slices.IndexFunc(requests, func(r model.Request) bool { return r.Prompt == prompt })
	if i < 0 {
		t.Fatalf("the model was never asked %q", prompt)
	}
	return requests[i]
}

// lastHeard is all that the model's latest request held, one message a line.
func lastHeard(server *model.Server) string {
	requests := server.Requests()
	var b strings.Builder
	for _, m := range requests[len(requests)-1].Messages {
		fmt.Fprintf(&b, "%s: %s\n", m.Role, m.Text)
	}
	return b.String()
}

func keysSeen(service *model.Server) (keys []string) {
	for _, request := range service.Requests() {
		keys = append(keys, cmp.Or(request.Header.Get("X-Api-Key"), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")))
	}
	return keys
}

// claudeOnly is a laptop with no key and no configuration, but Claude Code.
func claudeOnly(t *testing.T, script func(model.Request) model.Reply) (*world.World, *model.Server) {
	server := model.Start(script)
	t.Cleanup(server.Close)
	w := world.New(t, world.Options{NoBox: true})
	bin := agents.Install(t, w.Home, server, agents.Claude)
	for i, pair := range w.Env {
		if rest, ok := strings.CutPrefix(pair, "PATH="); ok {
			w.Env[i] = "PATH=" + bin + ":" + rest
		}
	}
	return w, server
}
