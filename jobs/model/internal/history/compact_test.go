package history

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/packetflow/packetflow/jobs"
)

func user(text string) jobs.Message { return jobs.Message{Role: jobs.RoleUser, Text: text} }

// write is a reply that writes a file of some size, and its result.
func write(path string, size, output int) []jobs.Message {
	arguments := fmt.Sprintf(`{"content":%q,"path":%q}`, strings.Repeat("x", size), path)
	return []jobs.Message{
		{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: path, Name: jobs.ToolWriteFile, Arguments: arguments}}, Opaque: []byte("1")},
		{Role: jobs.RoleTool, CallID: path, Text: "Wrote " + path + strings.Repeat(".", output)},
	}
}

func crowded(c jobs.Conversation, budget int, bound bool) bool {
	return Crowded(c, Fit(c, budget, bound), budget)
}

func TestAnyConversationIsKeptWithinItsBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget, bound := rapid.IntRange(20_000, 100_000).Draw(t, "budget"), rapid.Bool().Draw(t, "bound")
		c := jobs.Conversation{Setup: jobs.Setup{System: strings.Repeat("s", 3000)}}
		own := []jobs.Message{user(strings.Repeat("t", rapid.IntRange(1, budget/3).Draw(t, "task")))}
		c.Messages = slices.Clone(own)
		var files []string
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, budget/2), 1, 25).Draw(t, "sizes") {
			files = append(files, fmt.Sprint("file", i))
			c.Messages = append(c.Messages, write(files[i], size, rapid.IntRange(0, budget).Draw(t, "output"))...)
			if size%5 == 0 {
				own = append(own, user(fmt.Sprint("instruction ", i)))
				c.Messages = append(c.Messages, own[len(own)-1])
			}
			if crowded(c, budget, bound) {
				plan := PlanRoom(c, budget, bound)
				if record := plan.Record(budget); len(record) > budget {
					t.Fatalf("a record of %d bytes", len(record))
				}
				c.Messages = plan.Compaction(strings.Repeat("S", budget)).Messages
				checkCompacted(t, c.Messages, own, files, bound)
			}
			if size := Size(Fit(c, budget, bound)); size > budget || crowded(c, budget, bound) {
				t.Fatalf("%d bytes are left, and a compaction is due: %t", size, crowded(c, budget, bound))
			}
		}
	})
}

func checkCompacted(t *rapid.T, messages, own []jobs.Message, files []string, bound bool) {
	if !reflect.DeepEqual(Tidy(messages), messages) {
		t.Fatal("a call and its result were parted")
	}
	if kept := slices.DeleteFunc(slices.Clone(messages), func(m jobs.Message) bool { return !byUser(m) }); !reflect.DeepEqual(kept, own) {
		t.Fatalf("%d of the user's %d messages are kept, or one is changed", len(kept), len(own))
	}
	var digests []*jobs.Digest
	seen := false
	for _, m := range messages {
		if m.Digest != nil {
			digests = append(digests, m.Digest)
		}
		if bound && m.Opaque != nil {
			t.Fatal("bound reasoning is kept")
		}
		seen = seen || strings.Contains(m.Text, "Wrote "+files[len(files)-1])
	}
	if len(digests) != 1 || !slices.Equal(digests[0].Files, files) || !seen {
		t.Fatalf("digests %+v; the last result is kept: %t", digests, seen)
	}
}

func TestOutputAloneNeedsNoSummary(t *testing.T) {
	c := jobs.Conversation{Messages: []jobs.Message{user("Go.")}}
	for range 50 {
		grow(&c, 40_000)
	}
	if crowded(c, 72_000, false) || crowded(jobs.Conversation{Messages: []jobs.Message{user(strings.Repeat("x", 99_000))}}, 72_000, false) {
		t.Error("a summary is due that would not help")
	}
}

func TestAUsersLongMessagesGiveWay(t *testing.T) {
	paste := strings.Repeat("p", 30_000)
	var c jobs.Conversation
	for _, text := range []string{"the task", paste, "never touch db/", paste, paste, "now this"} {
		c.Messages = append(c.Messages, user(text), jobs.Message{Role: jobs.RoleAssistant, Text: strings.Repeat("a", 9000)})
	}
	c.Messages = c.Messages[:len(c.Messages)-1]
	for want, plan := range map[string]Plan{
		"the task|never touch db/|[To make room i|aaaaaaaaaaaaaaa|now this|": PlanRoom(c, 72_000, false),
		"the task|never touch db/|now this|[To make room i|":                 PlanAll(c, 72_000),
	} {
		var got, digest string
		for _, m := range plan.Compaction("notes").Messages {
			got += fmt.Sprintf("%.15s|", m.Text)
			if m.Digest != nil {
				digest = m.Text
			}
		}
		if got != want || !strings.Contains(digest, "only the summary covers") {
			t.Errorf("got %s, want %s, with the digest\n%s", got, want, digest)
		}
	}
}
