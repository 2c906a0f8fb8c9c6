package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

var endlessPiece = flag.Int("endless", 0, "try every kind of endless reply, in pieces of this many bytes")

func TestSixteenEndlessRepliesLeaveTheLaptopItsMemory(t *testing.T) {
	t.Parallel()
	piece, everyKind := *endlessPiece, *endlessPiece > 0
	if !everyKind {
		piece = 4096
	}
	for _, endless := range model.EndlessReplies(strings.Repeat("x", piece)) {
		if !everyKind && (endless.API != jobs.APIOpenAIChat || endless.Name != "text") {
			continue
		}
		t.Run(string(endless.API)+"/"+endless.Name, func(t *testing.T) {
			server := endless.Serve()
			t.Cleanup(server.Close)
			w := world.New(t, world.Options{NoBox: true, Config: fmt.Sprintf(
				"default_model = \"endless/m\"\n[limits]\nconcurrent_jobs = 16\n[providers.endless]\napi = %q\nbase_url = %q\n",
				endless.API, server.URL)})
			w.Write("many.js", `export const meta = {name: "many", description: "Sixteen at once"}
				return await parallel(Array.from({length: 16}, (_, i) => () => agent("Go " + i)))`)
			run := world.JSON[api.Run](w, "workflows", "run", "many.js")
			if len(run.Jobs) != 16 {
				t.Fatalf("%d jobs ran: %+v", len(run.Jobs), run.RunSummary)
			}
			for _, job := range run.Jobs {
				if job.Status != jobs.Failed || !strings.Contains(string(job.Error), server.URL) {
					t.Errorf("a job is %s: %v", job.Status, job.Error)
				}
			}
			peak := peakMemory(t, world.JSON[api.Controller](w, "controller", "status").PID)
			t.Logf("the controller held %d MiB", peak>>20)
			if peak > 600<<20 && !build.Raced() {
				t.Error("that is too much")
			}
		})
	}
}
