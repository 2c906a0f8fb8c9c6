package codingagent

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// promptACP plays what the protocol allows and opencode never does. Each list is the updates that answer one prompt.
func promptACP(t *testing.T, prompts ...[]string) (*acp, *drivertest.Task) {
	t.Helper()
	var said strings.Builder
	for i, updates := range prompts {
		for _, update := range updates {
			fmt.Fprintf(&said, `{"method":"session/update","params":{"update":%s}}`+"\n", update)
		}
		fmt.Fprintf(&said, `{"id":%d,"result":{"stopReason":"end_turn"}}`+"\n", i+1)
	}
	ctx, p := start(t.Context(), "agent", func(_ context.Context, c task.Command) (task.Exit, error) {
		_, err := io.WriteString(c.Stdout, said.String())
		return task.Exit{}, err
	}, task.Command{})
	defer p.stop()

	fake := drivertest.New(t, nil)
	box, err := driver.NewToolbox(fake)
	if err != nil {
		t.Fatal(err)
	}
	a := newACP(&job{transcript: newTranscript(fake), task: fake, spec: fake.Spec(), tools: box}).(*acp)
	a.rpc = rpc{process: p, handle: a.handle}
	for range prompts {
		if err := a.prompt(ctx, "go on"); err != nil {
			t.Fatal(err)
		}
		a.flush()
	}
	return a, fake
}

func TestAnACPCallsNewContentReplacesItsOld(t *testing.T) {
	_, fake := promptACP(t, []string{
		`{"sessionUpdate":"tool_call","toolCallId":"a","status":"in_progress","content":[{"content":{"text":"Waiting for approval"}}]}`,
		`{"sessionUpdate":"tool_call_update","toolCallId":"a","status":"completed","content":[{"type":"diff","path":"/a"}]}`,
	})
	if messages := fake.Conversation().Messages; len(messages) != 2 || messages[1].Text != "" {
		t.Errorf("the conversation is %+v", messages)
	}
}

func TestACPTurnsAreCountedAfterACallThatWasLeftOpen(t *testing.T) {
	call := func(id, status string) string {
		return fmt.Sprintf(`{"sessionUpdate":"tool_call","toolCallId":%q,"status":%q}`, id, status)
	}
	a, _ := promptACP(t, []string{call("a", "in_progress")}, []string{call("b", "completed"), call("c", "completed")})
	if a.turns != 3 {
		t.Errorf("%d turns were counted, want 3", a.turns)
	}
}
