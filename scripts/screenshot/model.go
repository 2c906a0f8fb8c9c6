package main

import (
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

// part is what the model does for a prompt that has cue in it: one call in
// each turn, and then its answer.
type part struct {
	cue    string
	pace   time.Duration
	calls  []model.Call
	answer string
}

func call(tool, arguments string) model.Call { return model.Call{Name: tool, Arguments: arguments} }

var (
	read      = call("read_file", `{"path": "slug.sh"}`)
	readTests = call("read_file", `{"path": "tests/run.sh"}`)
)

const lowerCase = "tr '[:upper:]' '[:lower:]' | "

func edit(filter string) model.Call {
	return model.Tool("edit_file", map[string]string{"path": "slug.sh", "old": "tr ' ' '-'", "new": filter})
}

// The first part whose cue matches is played. The first fix is half of one, so
// the real tests fail it, and their output is the cue of the second.
var parts = []part{
	{"FAIL", 900 * time.Millisecond, []model.Call{read, edit(lowerCase + "tr -s ' ' '-'")}, "Runs of spaces now become one dash."},
	{"Fix these", 1100 * time.Millisecond, []model.Call{read, edit(lowerCase + "tr ' ' '-'")}, "Slugs are now lower case."},
	{"correctness", 1700 * time.Millisecond, []model.Call{read, call("search", `{"pattern": "slug"}`)}, "slug.sh:2 keeps capitals."},
	{"security", 1300 * time.Millisecond, []model.Call{read}, "Nothing found: all input is quoted."},
	{"test gaps", 1000 * time.Millisecond, []model.Call{call("glob", `{"pattern": "tests/*"}`), readTests, read}, "No test has an empty title."},
	{"portability", 1300 * time.Millisecond, []model.Call{call("shell", `{"command": "sh -n slug.sh"}`)}, "It is plain POSIX sh."},
	{"endurance", 900 * time.Millisecond, []model.Call{call("shell", `{"command": "sh tests/soak.sh"}`)}, "It holds."},
	{"speed", 1500 * time.Millisecond, []model.Call{read, call("shell", `{"command": "sh tests/bench.sh"}`)}, "It is no slower."},
}

func reply(r model.Request) model.Reply {
	for _, p := range parts {
		if !strings.Contains(r.Prompt, p.cue) {
			continue
		}
		select {
		case <-time.After(p.pace):
		case <-r.Context.Done():
		}
		usage := jobs.Usage{Input: int64(len(r.Body)), Output: p.pace.Milliseconds() / 5}
		if r.Turn < len(p.calls) {
			return model.Reply{Calls: p.calls[r.Turn : r.Turn+1], Usage: usage}
		}
		return model.Reply{Text: p.answer, Usage: usage}
	}
	return model.Reply{Status: 400, Text: "the script has no part for this prompt"}
}
