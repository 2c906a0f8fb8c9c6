// Package drivertest is a task.Task without a daemon or a sandbox, for testing
// what a driver or a tool does by itself.
package drivertest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// Task is a job whose parts a test may change before it starts.
type Task struct {
	Job        jobs.Spec
	Where      task.Place
	Env        map[string]string
	NoSandbox  bool
	OnQuestion func(jobs.Question) (jobs.Answer, error)
	OnWrite    func(detail string) error
	// Spent is how much of the job's time limit is used up.
	Spent time.Duration

	temp   string
	inbox  task.Inbox
	mu     sync.Mutex
	events []jobs.Event
}

// New returns a job that may do anything in a new folder with these files.
func New(t testing.TB, files map[string]string) *Task {
	dir := filepath.Join(t.TempDir(), "my projé")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	Write(t, dir, files)
	return &Task{
		Job: jobs.Spec{
			ID: "job", Prompt: "do it",
			Permissions: jobs.Permissions{Shell: jobs.Allow, Write: jobs.Allow, Network: jobs.Allow},
		},
		Where:   task.Place{Dir: dir, Roots: []string{dir}, Writable: true},
		Env:     map[string]string{"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "GIT_CONFIG_NOSYSTEM": "1"},
		OnWrite: func(string) error { return nil },
		temp:    t.TempDir(),
	}
}

// Write creates files, and their folders, below dir.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func (t *Task) Spec() jobs.Spec           { return t.Job }
func (t *Task) Place() task.Place         { return t.Where }
func (t *Task) TempDir() string           { return t.temp }
func (t *Task) Getenv(name string) string { return t.Env[name] }
func (t *Task) Inbox() *task.Inbox        { return &t.inbox }
func (t *Task) Confined() bool            { return !t.NoSandbox }

func (t *Task) TimeLeft() time.Duration                { return max(t.Job.Timeout-t.Spent, 0) }
func (t *Task) Overtime(time.Duration) context.Context { return context.Background() }
func (t *Task) StandIns() map[string]string            { return nil }

func (t *Task) PermitWrite(_ context.Context, detail string) error { return t.OnWrite(detail) }

func (t *Task) Ask(_ context.Context, question jobs.Question) (jobs.Answer, error) {
	return t.OnQuestion(question)
}

func (t *Task) Emit(event jobs.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.events = append(t.events, event)
}

// Events are those emitted so far.
func (t *Task) Events() []jobs.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.events)
}

// Conversation is what the events so far rebuild.
func (t *Task) Conversation() (c jobs.Conversation) {
	for _, event := range t.Events() {
		c.Apply(event)
	}
	return c
}

func (t *Task) Run(ctx context.Context, command task.Command) (task.Exit, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(command.Timeout, time.Hour))
	defer cancel()
	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.WaitDelay = t.Where.Dir, 10*time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	if command.Permitted != nil { // in the background, whose input never ends and would keep cmd waiting
		cmd.Stdin = nil
		command.Permitted()
	}
	for name, value := range t.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return task.Exit{}, err
	}
	return task.Exit{Code: cmd.ProcessState.ExitCode()}, ctx.Err()
}
