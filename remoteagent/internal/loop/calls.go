package loop

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/packetflow/packetflow/jobs"
)

// maxParallel caps the calls of one job that run at once.
const maxParallel = 16

// runCalls runs a reply's calls, and returns their results in the calls' order.
// Neighbours that change nothing run side by side; any other call runs alone.
func (l *loop) runCalls(ctx context.Context, calls []jobs.ToolCall) ([]jobs.Message, error) {
	l.tools.Builtin.NextReply()
	results := make([]jobs.Message, len(calls))
	for next := 0; next < len(calls); {
		end := next + 1
		for end < len(calls) && l.tools.Parallel(calls[next].Name) && l.tools.Parallel(calls[end].Name) {
			end++
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(maxParallel)
		for ; next < end; next++ {
			i := next
			group.Go(func() (err error) {
				results[i], err = l.tools.Call(ctx, calls[i])
				if err == nil {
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

// refuse answers calls that are not run, so that each still has its result.
func (l *loop) refuse(calls []jobs.ToolCall, why string) {
	for _, call := range calls {
		l.say(jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: why, Failed: true})
	}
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
