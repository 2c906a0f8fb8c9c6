package main

import (
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/testdata/rig/model"
)

// done is the model's answer when every tool has given what it should.
const done = "done"

// step is a tool call, and a text that its result must hold.
type step struct {
	call model.Call
	want string
}

func call(tool, want string, pairs ...string) step {
	arguments := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	return step{model.Tool(tool, arguments), want}
}

func readFile(i int) step {
	return call("read_file", fmt.Sprintf("line 199 of file %d ", i), "path", fileName(i))
}

func readLine(file, line int) step {
	arguments := fmt.Sprintf(`{"path": %q, "offset": %d, "limit": 1}`, fileName(file), line+1)
	return step{model.Call{Name: "read_file", Arguments: arguments}, fmt.Sprintf("line %d of file %d ", line, file)}
}

var searchFiles = call("search", fileName(7), "pattern", "needle")

// plan gives the calls of one turn of a task, or none once it is over. The task
// is a prompt's first word, and n its second.
func plan(task string, n, turn int) (steps []step) {
	switch {
	case task == "review" && turn == 0:
		return []step{call("list_dir", "src", "path", ".")}
	case task == "review" && turn == 1:
		return []step{readFile(3 * n), readFile(3*n + 1), readFile(3*n + 2)}
	case task == "review" && turn == 2, task == "change" && turn == 0:
		return []step{searchFiles}
	case task == "write" && turn == 0, task == "change" && turn == 1:
		return []step{call("write_file", "new.txt", "path", "new.txt", "content", "new\n")}
	case task == "read" && turn < n-1:
		return []step{readFile(turn)}
	case task == "peek" && turn < 10:
		for i := range n / 10 {
			steps = append(steps, readLine(i%projectFiles, turn))
		}
	}
	return steps
}

// reply is the scripted model. It answers at once, and checks each result.
func (l *lab) reply(r model.Request) model.Reply {
	var task string
	var n int
	_, _ = fmt.Sscan(r.Prompt, &task, &n) // some tasks have no number
	if r.Turn > 0 {
		for i, s := range plan(task, n, r.Turn-1) {
			if text := r.Results[i].Text; !strings.Contains(text, s.want) {
				return model.Reply{Text: fmt.Sprintf("%s %s gave: %s", s.call.Name, s.call.Arguments, text)}
			}
			l.transcript.Add(int64(len(r.Results[i].Text)))
		}
	}
	var reply model.Reply
	for _, s := range plan(task, n, r.Turn) {
		reply.Calls = append(reply.Calls, s.call)
	}
	if reply.Calls == nil {
		reply.Text = done
	}
	return reply
}
