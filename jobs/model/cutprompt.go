package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/history"
	"github.com/packetflow/packetflow/jobs/model/internal/servers"
)

const (
	// sparsestText is more bytes than a token of prose or code stands for.
	sparsestText = 6
	// leastDefaultWindow is the smallest context that a server has had by default.
	leastDefaultWindow = 2048
	// markLength makes a mark that no text holds by chance, and that takes only a few tokens.
	markLength = 10
)

// whyCut says how the server cut the prompt of a turn that it has answered, and is
// empty if it did not. Ollama and LM Studio do so with no error, where others refuse.
//
// A low count of tokens is never enough, since some servers leave out those that they had cached.
func (x *exchange) whyCut(ctx context.Context, turn jobs.Turn, used jobs.Usage) string {
	size, read := history.Size(turn.Conversation), int(used.Input)
	// A server that read more than its context has been restarted with a longer one.
	known := x.serverOf(turn.Model)
	restarted := known.cutsPrompts() && known.Window > 0 && read > known.Window
	if known.early || restarted {
		x.askServer(ctx, turn.Model, false)
	}
	server := x.serverOf(turn.Model)
	who := cmp.Or(string(server.Kind), "the server") + " at " + x.where()
	cutTo := func(window int) string {
		return fmt.Sprintf("%s cut a prompt of about %d tokens to fit its context of %d", who, max(size/bytesPerToken, read), window)
	}
	switch {
	case server.Window == 0:
		// Behind a proxy, the sign is a count that is just a context's length, and far too low.
		isLength := read >= leastDefaultWindow && bits.OnesCount(uint(read)) == 1
		if isLength && size > sparsestText*read && used.CacheRead == 0 && !servers.IsHosted(x.base.Hostname()) {
			return cutTo(read)
		}
	case !server.cutsPrompts(), read > server.Window:
	case read >= server.Window-1, size > sparsestText*server.Window:
		return cutTo(server.Window)
	case read+int(used.Output) > server.Window+1:
		return fmt.Sprintf("%s dropped the start of the prompt when the reply filled its context of %d tokens", who, server.Window)
	case server.Kind == jobs.ServerLMStudio:
		if size > bytesPerToken*server.Window && size > sparsestText*read && used.Input > 0 {
			return cutTo(server.Window)
		}
	case mayLackMessages(turn.Conversation, read, server.Window) && x.ollamaDropsTask(ctx, turn):
		return fmt.Sprintf("%s dropped the oldest messages, the task included, to fit its context of %d tokens", who, server.Window)
	}
	return ""
}

func (s survey) cutsPrompts() bool {
	return s.Kind == jobs.ServerOllama || s.Kind == jobs.ServerLMStudio
}

// mayLackMessages reports whether a server that read so many tokens may have dropped
// whole messages. It drops one only if that does not fit beside the rest, and no token
// is shorter than a byte. The last message always stays.
func mayLackMessages(c jobs.Conversation, read, window int) bool {
	size := history.Size(c)
	if size <= window || len(c.Messages) < 2 {
		return false
	}
	longest := 0
	for i := range len(c.Messages) - 1 {
		longest = max(longest, history.Size(jobs.Conversation{Messages: c.Messages[i : i+1]}))
	}
	return read+longest > window || size > sparsestText*read
}

// ollamaDropsTask has Ollama show the prompt that it makes of a turn, which runs no
// model, and looks there for the first message. It is false if Ollama does not show it.
func (x *exchange) ollamaDropsTask(ctx context.Context, turn jobs.Turn) bool {
	// The message's own words would not do: others may repeat them, and a template may escape them.
	mark := rand.Text()[:markLength]
	turn.Messages = slices.Clone(turn.Messages)
	turn.Messages[0].Text = mark + turn.Messages[0].Text
	request := struct {
		chatRequest
		RenderOnly bool `json:"_debug_render_only"`
	}{(&openAI{endpoint: x.Endpoint}).chatRequest(turn, optionalFields), true}
	request.Stream, request.MaxCompletionTokens = false, 0
	request.MaxTokens = 1 //nolint:staticcheck // for a version that ignores the field above, and knows no other limit
	var answer struct {
		Debug struct {
			Prompt string `json:"rendered_template"`
		} `json:"_debug_info"`
	}
	if (serverAPI{ctx, x.service}).Post("/v1/chat/completions", request, &answer) != nil || answer.Debug.Prompt == "" {
		return false
	}
	return !strings.Contains(answer.Debug.Prompt, mark)
}
