package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/packetflow/packetflow/testdata/rig/model"
)

// largeFiles of a repository have 10 KB, and the others 1 KB.
const largeFiles = 400

func fileName(i int) string { return fmt.Sprintf("src/p%03d/file%05d.txt", i/20, i) }

// repository makes a checkout on the laptop. File 7 alone holds "needle".
func (l *lab) repository(name string, files int) string {
	dir := filepath.Join(l.home, name)
	for i := range files {
		lines := 20
		if i < largeFiles && name == "project" {
			lines = 200
		}
		var text strings.Builder
		for line := range lines {
			fmt.Fprintf(&text, "%-49s\n", fmt.Sprintf("line %d of file %d in %s is %x", line, i, name, uint32(i*200+line)*2654435761))
		}
		if i == 7 {
			text.WriteString("needle\n")
		}
		write(filepath.Join(dir, fileName(i)), text.String())
	}
	l.exec(dir, "git", "init", "--quiet", "--initial-branch=main")
	l.exec(dir, "git", "add", ".")
	l.exec(dir, "git", "commit", "--quiet", "--message=Start")
	l.age(dir, files)
	return dir
}

// age makes a checkout like one that has been in use. For as long as files are
// no older than the index, git reads every one of them to see if it has changed.
func (l *lab) age(dir string, files int) {
	earlier := time.Now().Add(-time.Hour)
	for i := range files {
		must(os.Chtimes(filepath.Join(dir, fileName(i)), earlier, earlier))
	}
	l.exec(dir, "git", "update-index", "--refresh")
}

// toml is a workflow of one phase, with steps that have these fields.
func toml(steps ...string) string {
	text := "schema_version = 1\n[[phases]]\nname = 'main'\n"
	for i, fields := range steps {
		text += fmt.Sprintf("[[phases.steps]]\nname = 'step%d'\n%s\n", i, fields)
	}
	return text
}

func shellStep(command string) string {
	return "provider = 'shell'\nprompt = " + strconv.Quote(command)
}

// times makes n parallel jobs of a step.
func times(n int, fields string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf("'%d'", i)
	}
	return "mode = 'parallel'\nfan_out = [" + strings.Join(items, ",") + "]\n" + fields
}

// define saves a workflow on the laptop, outside any checkout, and returns its path.
func (l *lab) define(name, text string) string {
	path := filepath.Join(l.home, "workflows", name)
	write(path, text)
	return path
}

func (l *lab) defineScript(name, body string) string {
	return l.define(name+".workflow.js", fmt.Sprintf("export const meta = {name: %q, description: 'A benchmark'};\n%s\n", name, body))
}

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
			steps = append(steps, readLine(i%largeFiles, turn))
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
