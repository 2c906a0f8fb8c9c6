package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/tools"
)

var fileTools = []string{jobs.ToolReadFile, jobs.ToolEditFile, jobs.ToolWriteFile}

// askedFiles has the file tools work in Spec.AskedDir, which only the controller can
// reach. Each call fetches the file, runs the usual tool on a copy, under the job's
// permissions, and sends back what that changed.
type askedFiles struct {
	mu sync.Mutex
	// seen is each file's text as the model last had it.
	seen map[string]string
}

// ForAskedDir describes the file tools to a coding agent that keeps its own, which cannot reach Spec.AskedDir.
func (b *Toolbox) ForAskedDir() (offered []jobs.Tool) {
	dir := b.task.Spec().AskedDir
	for _, tool := range b.Builtin.Offered() {
		if dir != "" && slices.Contains(fileTools, tool.Name) {
			tool.Description = "For the files under " + dir + ", which your own tools cannot reach. " + tool.Description
			offered = append(offered, tool)
		}
	}
	return offered
}

// askedPath is the file in Spec.AskedDir that a call works on. It is empty for any other call.
func (b *Toolbox) askedPath(call jobs.ToolCall) string {
	dir := b.task.Spec().AskedDir
	if dir == "" || !slices.Contains(fileTools, call.Name) || tools.Refusal(b.task, call.Name) != nil {
		return ""
	}
	var args struct{ Path string }
	_ = json.Unmarshal([]byte(call.Arguments), &args) // the tool itself says what is wrong with them
	if path := filepath.Clean(args.Path); strings.HasPrefix(path, dir+"/") {
		return path
	}
	return ""
}

// call runs a file tool on path. An error ends the job.
func (f *askedFiles) call(ctx context.Context, t task.Task, call jobs.ToolCall, path string) (jobs.Message, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fetched, err := askFile(ctx, t, call.ID, jobs.ToolReadFile, jobs.AskedFile{Path: path})
	if err != nil || fetched.Failed {
		return fetched, err
	}
	refuse := func(format string, args ...any) (jobs.Message, error) {
		return jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: path + ": " + fmt.Sprintf(format, args...), Failed: true}, nil
	}
	old := fetched.Text
	if call.Name == jobs.ToolWriteFile && f.seen[path] != old {
		return refuse("you have not read it as it is now; read it first, or use edit_file")
	}
	result, text, err := onCopy(ctx, t, call, path, old)
	switch {
	case err != nil:
		return refuse("no copy of it can be made to work on: %v", err)
	case result.Failed:
		return result, nil
	case text != old:
		saved, err := askFile(ctx, t, call.ID, jobs.ToolWriteFile, jobs.AskedFile{Path: path, Old: old, New: text})
		if err != nil || saved.Failed {
			return saved, err
		}
	}
	if call.Name != jobs.ToolEditFile || f.seen[path] == old {
		if f.seen == nil {
			f.seen = map[string]string{}
		}
		f.seen[path] = text
	}
	return result, nil
}

func askFile(ctx context.Context, t task.Task, id, tool string, file jobs.AskedFile) (jobs.Message, error) {
	arguments, _ := json.Marshal(file) // strings always encode
	return askTool(ctx, t, jobs.ToolCall{ID: id, Name: tool, Arguments: string(arguments)})
}

// onCopy runs a call on a temporary file with this text, and returns the text that it leaves.
func onCopy(ctx context.Context, t task.Task, call jobs.ToolCall, path, text string) (_ jobs.Message, after string, _ error) {
	dir, err := os.MkdirTemp(t.TempDir(), "asked-")
	if err != nil {
		return jobs.Message{}, "", err
	}
	defer os.RemoveAll(dir)
	place := copyPlace{Task: t, dir: dir, path: path}
	file := filepath.Join(dir, filepath.Base(path))
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return jobs.Message{}, "", err
	}
	call.Arguments, err = withPath(call.Arguments, filepath.Base(path))
	if err != nil {
		return jobs.Message{}, "", err
	}
	set := tools.New(place)
	defer set.Close()
	result := set.Call(ctx, call)
	if call.Name != jobs.ToolReadFile || result.Failed {
		result.Text = place.reword(result.Text)
	}
	data, err := os.ReadFile(file)
	return result, string(data), err
}

// withPath puts another path into a call's arguments.
func withPath(arguments, path string) (string, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(arguments), &fields); err != nil {
		return "", err
	}
	fields["path"], _ = json.Marshal(path) // a string always encodes
	encoded, err := json.Marshal(fields)
	return string(encoded), err
}

// copyPlace is a job as the tools see it while they work on the copy, in dir, of the file at path.
type copyPlace struct {
	task.Task
	dir, path string
}

func (p copyPlace) Spec() jobs.Spec {
	spec := p.Task.Spec()
	spec.Workspace.Mode = jobs.ModeCopy
	return spec
}

func (p copyPlace) Place() task.Place {
	return task.Place{Dir: p.dir, Roots: []string{p.dir}, Writable: p.Task.Place().Writable}
}

func (p copyPlace) PermitWrite(ctx context.Context, detail string) error {
	return p.Task.PermitWrite(ctx, p.reword(detail))
}

// reword names the file by its whole path, where a text first names its copy.
func (p copyPlace) reword(text string) string {
	if strings.Contains(text, p.path) {
		return text
	}
	return strings.Replace(text, filepath.Base(p.path), p.path, 1)
}
