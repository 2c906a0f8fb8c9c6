package workflowtool

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"

	"github.com/packetflow/packetflow/controller/api"
)

// stillRun is a controller with one run, of which nothing ever changes.
type stillRun struct{ Runs }

func (stillRun) Show(context.Context, api.RunRef) (api.Run, error) {
	return api.Run{RunSummary: api.RunSummary{ID: "wf_still1", Computer: "local", Status: api.Running}}, nil
}

func (stillRun) Watch(ctx context.Context, _ api.RunRef, _ func(api.Run)) (api.Run, error) {
	<-ctx.Done()
	return api.Run{}, ctx.Err()
}

// A job is stopped for looping when the same call keeps giving the same result.
func TestNoTwoWaitsGiveTheSameResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := Kit{Runs: stillRun{}, Ended: func(string) { t.Error("a running run was reported as ended") }}
		given := map[string]bool{}
		for range 20 {
			result, err := kit.Call(t.Context(), NameWait, json.RawMessage(`{"runId":"wf_still1","timeoutSeconds":1.0}`))
			if err != nil || given[string(result)] {
				t.Fatalf("after %d waits: %s, %v", len(given), result, err)
			}
			given[string(result)] = true
		}
	})
}
