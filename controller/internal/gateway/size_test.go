package gateway

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

const maxReply = 2 << 20

// countDrafts replaces the turn's Progress with one that only counts.
func (c *talk) countDrafts() (bytes *int) {
	bytes = new(int)
	c.turn.Progress = func(e jobs.Event) { *bytes += len(e.Text) }
	return bytes
}

func TestAnEndlessReplyIsEnded(t *testing.T) {
	t.Parallel()
	for _, endless := range model.EndlessReplies(strings.Repeat("word ", 10_000)) {
		t.Run(string(endless.API)+"/"+endless.Name, func(t *testing.T) {
			t.Parallel()
			server := endless.Serve()
			defer server.Close()
			c := newTalk(t, endless.API)
			c.endpoint.BaseURL = server.URL
			drafted := c.countDrafts()
			want := "more than a model can write (it passed 2 MiB)"
			switch endless.Name {
			case "line", "event", "error event":
				want = "one event passed 4 MiB"
			case "list":
				want = "values"
			case "error body":
				want = "refused the request"
			}
			usage := c.fails(jobs.CodeFailed, server.URL, want)
			if usage.Requests > 1 || *drafted > maxReply {
				t.Errorf("%d requests reported %d bytes", usage.Requests, *drafted)
			}
		})
	}
}

// No model writes more than 384,000 tokens, which have about four bytes each.
func TestTheLongestRealReplyIsWhole(t *testing.T) {
	eachProtocol(t, func(c *talk) {
		third := strings.Repeat(`a word, and "another" \ é `, 18_000)
		call := model.Tool("read", map[string]string{"path": third})
		c.replies(model.Reply{Thinking: third, Text: third, Calls: []model.Call{call}})
		drafted := c.countDrafts()
		message, _ := c.reply()
		if message.Text != third || *drafted != len(third) || message.Calls[0].Arguments != call.Arguments {
			c.Errorf("of %d bytes, the reply has %d and its draft %d", len(third), len(message.Text), *drafted)
		}
		c.answer(message.Calls[0], "Read.")
		c.replies(model.Reply{Text: "Done."})
		c.reply() // the server checks the thinking against its signature
	})
}
