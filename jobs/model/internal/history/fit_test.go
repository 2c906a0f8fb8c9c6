package history

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/packetflow/packetflow/jobs"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// grow adds a reply that thought and made calls, and their results.
func grow(c *jobs.Conversation, sizes ...int) {
	reply := jobs.Message{Role: jobs.RoleAssistant, Opaque: fmt.Appendf(nil, "%d", len(c.Messages))}
	var results []jobs.Message
	for i, size := range sizes {
		id := fmt.Sprint(len(c.Messages), "-", i)
		reply.Calls = append(reply.Calls, jobs.ToolCall{ID: id, Name: "f", Arguments: "{}"})
		results = append(results, jobs.Message{Role: jobs.RoleTool, CallID: id, Text: strings.Repeat("x", size)})
	}
	c.Messages = append(append(c.Messages, reply), results...)
}

func TestFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const budget = 20_000
		c := jobs.Conversation{Messages: []jobs.Message{{Role: jobs.RoleUser, Text: "Go."}}}
		before := c
		for _, sizes := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 30_000), 1, 4), 1, 15).Draw(t, "turns") {
			grow(&c, sizes...)
			size := Size(c)
			fitted := Fit(c, budget, true)
			if Size(c) != size || Size(fitted) > budget || size <= budget && !reflect.DeepEqual(fitted, c) {
				t.Fatalf("%d bytes became %d, and the original %d", size, Size(fitted), Size(c))
			}
			for _, m := range fitted.Messages[len(before.Messages):] {
				if m.Text == jobs.OutputDropped {
					t.Fatal("a result was dropped before the model saw it")
				}
			}
			changed := false
			for i, m := range fitted.Messages {
				if changed && m.Opaque != nil {
					t.Fatalf("message %d keeps reasoning that a change before it has voided", i)
				}
				changed = changed || i < len(before.Messages) && !reflect.DeepEqual(m, before.Messages[i])
			}
			before = fitted
		}
	})
}

func TestFitSeldomBreaksTheCache(t *testing.T) {
	var c, before jobs.Conversation
	breaks := 0
	for range 100 {
		grow(&c, 5000)
		fitted := Fit(c, 200_000, false)
		if n := len(before.Messages); n > 0 && !reflect.DeepEqual(fitted.Messages[:n], before.Messages) {
			breaks++
		}
		if fitted.Messages[0].Opaque == nil {
			t.Fatal("reasoning that is not bound was dropped")
		}
		before = fitted
	}
	if breaks < 1 || breaks > 4 {
		t.Errorf("the start changed %d times in 100 turns, want 1 to 4", breaks)
	}
}
