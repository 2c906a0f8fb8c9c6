package codingagent_test

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
	"github.com/packetflow/packetflow/remoteagent/internal/host"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/agents"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/transport/daemon"
	"github.com/packetflow/packetflow/transport/wire"
)

// TestMain lets the test binary be the agent.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "agent" {
		os.Exit(remoteagent.Main(remoteagent.Self("agent"), os.Args[2:]))
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const providerKey = "sk-provider-key"

// computer is an agent daemon, a home folder and a model for one driver.
type computer struct {
	jobs.Host
	driver jobs.Driver
	model  jobs.Model
	home   string
	origin string // of the model server
	env    jobs.Env
	script atomic.Pointer[func(model.Request) model.Reply]
}

func newComputer(t *testing.T, driver jobs.Driver) *computer {
	c := &computer{driver: driver, home: t.TempDir(), model: jobs.Model{Provider: string(driver), Name: "other"}}
	server := model.Start(func(r model.Request) model.Reply { return (*c.script.Load())(r) }).RequireKey(agents.Key)
	t.Cleanup(server.Close)
	c.origin = server.Origin
	switch driver {
	case jobs.DriverModel:
		c.model.Endpoint = &jobs.Endpoint{API: jobs.APIOpenAIChat, BaseURL: server.URL, KeyEnv: "BOX_KEY"}
	case jobs.DriverACP:
		c.model.Name, c.model.Command = agents.OpencodeModel, []string{agents.Opencode, "acp"}
		agents.Install(t, c.home, server, agents.Opencode)
	default:
		agents.Install(t, c.home, server, string(driver))
	}
	base := []string{"HOME=" + c.home, "PATH=" + c.home + "/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"}
	c.env = jobs.Env{
		Base: append(slices.Clip(base), "CLAUDECODE=1", "BOX_KEY="+agents.Key,
			"ANTHROPIC_API_KEY="+providerKey, "OPENAI_API_KEY="+providerKey),
		Hide: []string{"BOX_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"},
	}
	// opencode starts twice as fast without its catalogue of models.
	drivertest.Write(t, c.home, map[string]string{"models.json": "{}"})
	c.env.Base = append(c.env.Base, "OPENCODE_MODELS_PATH="+c.home+"/models.json",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")

	state := t.TempDir()
	argv := remoteagent.Self("agent", "serve", "--state-dir", state, "--build", "test")
	agent := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	agent.Env, agent.Stderr = base, os.Stderr
	agent.Cancel = func() error { return agent.Process.Signal(syscall.SIGTERM) }
	must(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	var session *wire.Session
	rig.Eventually(t, "the agent", func() bool {
		conn, err := daemon.Dial(t.Context(), host.Address(state, "test"))
		if err == nil {
			session, err = wire.Open(t.Context(), conn)
		}
		return err == nil
	})
	t.Cleanup(func() { session.Close() })
	c.Host = wire.NewClient(func(context.Context) (*wire.Session, error) { return session, nil })
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trial is one job in a new repository, whose a.txt has an uncommitted change.
type trial struct {
	*testing.T
	*computer
	root string
	spec jobs.Spec

	// These are set by run.
	events    []jobs.Event
	questions []jobs.Question
	result    jobs.Result
	requests  chan model.Request
}

func (c *computer) trial(t *testing.T) *trial {
	root := filepath.Join(t.TempDir(), "my projé")
	drivertest.Write(t, root, map[string]string{"a.txt": "old\n", "AGENTS.md": "THE-GUIDE"})
	git := exec.Command("sh", "-c",
		"git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm x && echo new > a.txt")
	git.Dir, git.Env = root, c.env.Base
	must(t, git.Run())
	return &trial{T: t, computer: c, root: root, requests: make(chan model.Request, 100), spec: jobs.Spec{
		ID: rand.Text(), Run: "wf_" + strings.ToLower(rand.Text()), Driver: c.driver, Model: c.model, Env: c.env,
		Prompt: "/THE-PROMPT --help", Timeout: 3 * time.Minute,
		Workspace:   jobs.Workspace{Root: root, Mode: jobs.ModeRead},
		Permissions: jobs.Permissions{Shell: jobs.Allow, Write: jobs.Allow, Network: jobs.Allow},
	}}
}

// step is one reply of the model.
type step = func(model.Request) model.Reply

func says(text string) step {
	return func(model.Request) model.Reply { return model.Reply{Text: text} }
}

func runs(command string) step {
	return func(r model.Request) model.Reply { return model.Reply{Calls: []model.Call{agents.Shell(r, command)}} }
}

func calls(tool string, arguments any) step {
	return func(r model.Request) model.Reply {
		return model.Reply{Calls: []model.Call{agents.Call(r, tool, arguments)}}
	}
}

// run plays the controller, which turns down whatever holds "bad". The model
// takes the steps in turn, and repeats the last.
func (t *trial) run(steps ...step) {
	t.Helper()
	var next atomic.Int64
	t.script.Store(new(func(r model.Request) model.Reply {
		t.requests <- r
		return steps[min(int(next.Add(1)), len(steps))-1](r)
	}))
	hello, err := t.Hello(t.Context())
	must(t.T, err)
	must(t.T, t.Follow(t.Context(), jobs.Follow{Job: t.spec.ID, Store: hello.Store, Spec: &t.spec}, func(events []jobs.Event) error {
		t.events = append(t.events, events...)
		for _, e := range events {
			if e.Result != nil {
				t.result = *e.Result
			}
			if q := e.Question; q != nil {
				t.questions = append(t.questions, *q)
				answer := jobs.Answer{Question: e.Seq, Allowed: !strings.Contains(q.Detail, "bad")}
				if q.Call != nil {
					arguments := q.Call.Arguments
					answer.Message = &jobs.Message{Text: "THE-VERDICT on " + arguments, Failed: strings.Contains(arguments, "bad")}
				}
				must(t.T, t.Answer(t.Context(), t.spec.ID, answer))
			}
		}
		return nil
	}))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("result: %+v\nconversation: %+v", t.result, t.conversation().Messages)
		}
	})
}

func (t *trial) conversation() (c jobs.Conversation) {
	for _, e := range t.events {
		c.Apply(e)
	}
	return c
}

// usage is the sum of all that the job has counted.
func (t *trial) usage() (sum jobs.Usage) {
	for _, e := range t.events {
		if e.Usage != nil {
			sum.Add(*e.Usage)
		}
	}
	return sum
}

// shape is the conversation's roles, with ! after a failed result.
func (t *trial) shape() string {
	var roles []string
	for _, m := range t.conversation().Messages {
		roles = append(roles, string(m.Role)+map[bool]string{true: "!"}[m.Failed])
	}
	return strings.Join(roles, " ")
}

// request is the nth that the model got, counting from 1.
func (t *trial) request(n int) (r model.Request) {
	t.Helper()
	if len(t.requests) < n {
		t.Fatalf("the model got only %d requests", len(t.requests))
	}
	for i := range len(t.requests) {
		next := <-t.requests
		t.requests <- next
		if i == n-1 {
			r = next
		}
	}
	return r
}

func (t *trial) ends(status jobs.Status, code jobs.Code) {
	t.Helper()
	if e := t.result.Error; t.result.Status != status || e != nil && e.Code != code {
		t.Fatalf("the job ended %s with %#v, want %s with %q", t.result.Status, e, status, code)
	}
}

func (t *trial) equal(what string, got, want any) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (t *trial) has(what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %s", what, part, jobs.Clip(text, 2000))
		}
	}
}

// file is the text of a file in the root. It is empty if there is none.
func (t *trial) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(t.root, name))
	return string(data)
}
