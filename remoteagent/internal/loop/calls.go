package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

// maxParallel caps the calls of one job that run at once.
const maxParallel = 16

// runCalls runs a reply's calls, and returns their results in the calls' order.
// Neighbours that change nothing run side by side; any other call runs alone.
func (l *loop) runCalls(ctx context.Context, calls []jobs.ToolCall) ([]jobs.Message, error) {
	results := make([]jobs.Message, len(calls))
	for next := 0; next < len(calls); {
		end := next + 1
		for end < len(calls) && l.parallel(calls[next]) && l.parallel(calls[end]) {
			end++
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(maxParallel)
		for ; next < end; next++ {
			i := next
			group.Go(func() (err error) {
				if results[i], err = l.call(ctx, calls[i]); err == nil {
					l.say(results[i])
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (l *loop) parallel(call jobs.ToolCall) bool {
	return l.tools.Reads(call.Name) || l.asked(call.Name) && !l.task.Place().Writable
}

func (l *loop) asked(name string) bool {
	return slices.ContainsFunc(l.spec.AskedTools, func(t jobs.Tool) bool { return t.Name == name })
}

// call runs one call. An error ends the job; the model's mistakes give none.
func (l *loop) call(ctx context.Context, call jobs.ToolCall) (jobs.Message, error) {
	switch {
	case ctx.Err() != nil:
		return jobs.Message{}, context.Cause(ctx)
	case l.submit != nil && call.Name == jobs.ToolSubmitResult:
		return l.submit.Call(ctx, call)
	case l.asked(call.Name):
		return driver.AskTool(ctx, l.task, call)
	case tools.Builtin(call.Name):
		return l.tools.Call(ctx, call), nil
	}
	var names []string
	for _, tool := range l.conversation.Tools {
		names = append(names, tool.Name)
	}
	text := fmt.Sprintf("there is no tool named %q; the tools are [%s]", jobs.Clip(call.Name, 200), strings.Join(names, ", "))
	return jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: text, Failed: true}, nil
}

// nameCalls gives each call an id of its own, which some servers do not.
func nameCalls(calls []jobs.ToolCall, turn int) {
	taken := map[string]bool{"": true}
	for i := range calls {
		if taken[calls[i].ID] {
			calls[i].ID = fmt.Sprintf("call_t%d_%d", turn, i)
		}
		taken[calls[i].ID] = true
	}
}
