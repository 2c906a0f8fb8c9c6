package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/localmodel"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// prose is 3,000 of the tiny model's tokens.
var prose = strings.Repeat("A line of prose, like the ones that a small file holds for a model to read.\n", 125)

// localWorld has a server as two providers: here, and there for the computer to call. Its
// workflow "ask" has one job, whose prompt is the input "task".
func localWorld(t *testing.T, server *localmodel.Server) *world.World {
	t.Helper()
	const provider = "[providers.%s]\napi = \"openai-chat\"\nbase_url = %q\nfrom = %q\n"
	w := world.New(t, world.Options{
		Deputy:  true,
		Config:  fmt.Sprintf(provider+provider, "here", server.URL, "controller", "there", server.URL, "computer"),
		Project: fstest.MapFS{localmodel.File: {Data: []byte("hello\n")}},
	})
	w.Write(filepath.Join(w.Home, ".packetcode", "workflows", "ask.toml"), `schema_version = 1
name = "ask"
[inputs]
task = "Read the file."
[[phases]]
name = "ask"
[[phases.steps]]
name = "ask"
prompt = "{{.inputs.task}}"
`)
	return w
}

func runOnLocalModel(w *world.World, model string, args ...string) world.Result {
	return w.Run(append([]string{"workflows", "run", "--computer", "gpu-box", "--model", model}, args...)...)
}

// expectToolLoops checks that the last run completed, and that each of its jobs read the file and then answered.
func expectToolLoops(t *testing.T, w *world.World, result world.Result, jobs int) {
	t.Helper()
	expect(t, result, 0, localmodel.Answer)
	run := w.Await("last", "its end", func(api.Run) bool { return true })
	if len(run.Jobs) != jobs || run.Stats.Tools.ByName["read_file"] != jobs {
		t.Errorf("want %d jobs that each read the file: %+v", jobs, run)
	}
}

func TestReviewOnARealLlamaServer(t *testing.T) {
	t.Parallel()
	server := localmodel.LlamaCpp(t, "-c", "8192")
	w := localWorld(t, server)

	// Each reviewer's task fits the context, and no two do together.
	for _, model := range []string{"here/tiny", "there/tiny"} {
		expectToolLoops(t, w, runOnLocalModel(w, model, "review", "target="+prose), 5)
	}
	if log := server.Log(); strings.Contains(log, "Context size has been exceeded") {
		t.Errorf("the reviewers overflowed the cache:\n%s", log)
	}

	const found = "llama.cpp with a context of 8192 tokens, taken to be shared by its 4 slots"
	expect(t, w.Run("doctor", "--computer", "gpu-box"), 0, found+" (provider here)", found+" (provider there)")
	expect(t, runOnLocalModel(w, "here/tiny", "ask", "task="+strings.Repeat(prose, 5)), 1, "start llama-server with -c 32768")
}

func TestARealOllama(t *testing.T) {
	t.Parallel()
	server := localmodel.Ollama(t)
	server.Create("small", 4096)
	server.Create("tiny", 8192)
	w := localWorld(t, server)

	for _, provider := range []string{"here", "there"} {
		expect(t, runOnLocalModel(w, provider+"/small", "ask"), 2, "a context of 4096 tokens", "OLLAMA_CONTEXT_LENGTH=32768")
	}
	expect(t, runOnLocalModel(w, "here/small", "ask", "--hand-off"), 2, "as called from gpu-box", "a context of 4096 tokens")
	for _, provider := range []string{"here", "there"} {
		expectToolLoops(t, w, runOnLocalModel(w, provider+"/tiny", "ask"), 1)
	}
	cut := runOnLocalModel(w, "there/tiny", "ask", "task="+strings.Repeat(prose, 5))
	expect(t, cut, 1, "cut a prompt of about", "its context of 8192", "OLLAMA_CONTEXT_LENGTH=32768")

	// Digits take a token each. The task and the file seem to fit together, and do not,
	// so Ollama drops the task, and reports a count that is well within its context.
	w.Write(filepath.Join(w.Root, localmodel.File), strings.Repeat(strings.Repeat("7", 99)+"\n", 40))
	dropped := runOnLocalModel(w, "here/tiny", "ask", "task="+strings.Repeat("8", 3500))
	expectToolLoops(t, w, dropped, 1)
	expect(t, dropped, 0, "dropped the oldest messages, the task included", "this job keeps to about")
}
