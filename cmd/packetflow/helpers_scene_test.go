package main

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// scene is a world whose runs are handed off. Uploading a deputy is costly, so
// the tests of one subject share a world, and take turns in it.
type scene struct {
	*world.World
	t     *testing.T
	phone *phone
	// config is the world's own config.toml.
	config string
}

func newScene(t *testing.T, opts world.Options) scene {
	opts.Deputy, opts.Proxy = true, true
	s := scene{World: world.New(t, opts), t: t, phone: newPhone(t)}
	s.config = readFile(t, s.State, "config.toml")
	s.configure("")
	return s
}

// play runs a subtest, which begins with the link up, the gate shut and the first settings.
func (s scene) play(name string, act func(s scene)) {
	s.t.Run(name, func(t *testing.T) {
		s.World, s.t = s.For(t), t
		defer func() {
			s.Link.Restore()
			s.configure("")
			s.Run("workflows", "stop", "all")
			_ = os.Remove(filepath.Join(s.Box.Home, "gate"))
		}()
		effects(s.World)
		act(s)
	})
}

// configure has notices sent to the phone. more follows that line, within [notify].
func (s scene) configure(more string) {
	s.Write(filepath.Join(s.State, "config.toml"), s.config+"\n[notify]\nurl = \""+s.phone.url+"\"\n"+more+"\n")
}

// handOff runs a workflow to its end, driven by gpu-box.
func (s scene) handOff(args ...string) api.Run {
	s.t.Helper()
	run := world.JSON[api.Run](s.World, onBox(append(args, "--hand-off")...)...)
	if run.DrivenBy != world.Computer {
		s.t.Fatalf("the run is driven by %q", run.DrivenBy)
	}
	return run
}

// atTheGate hands a workflow off, and returns its id once it has reached awaitGate.
func (s scene) atTheGate(args ...string) string {
	s.t.Helper()
	earlier := gatekeeperGroups(s.World)
	id := s.handOff(append(args, "--detach")...).ID
	awaitGatekeeper(s.t, s.World, earlier...)
	return id
}

func (s scene) openGate() { openGateThere(s.World) }

func (s scene) run(verb, id string, flags ...string) api.Run {
	s.t.Helper()
	return world.JSON[api.Run](s.World, append([]string{"workflows", verb, id}, flags...)...)
}

func (s scene) expectStatus(run api.Run, want api.RunStatus) {
	s.t.Helper()
	if run.Status != want {
		s.t.Fatalf("the run is %s, want %s: %+v", run.Status, want, run)
	}
}

func (s scene) expectEffects(want string) {
	s.t.Helper()
	if got := readFile(s.t, s.Box.Home, "effects", "log"); got != want {
		s.t.Errorf("the effects are %q, want %q", got, want)
	}
}

// exporting is the same scene, from a shell that has more variables.
func (s scene) exporting(pairs ...string) scene {
	s.World = s.For(s.t)
	s.Env = slices.Concat(s.Env, pairs)
	return s
}

// setProfile has the user export variables when they log in to gpu-box, until undo.
func (s scene) setProfile(pairs string) (undo func()) {
	profile := filepath.Join(s.Box.Home, ".profile")
	s.Write(profile, "export "+pairs+"\n")
	return func() { _ = os.Remove(profile) }
}

func (s scene) withoutKey() {
	s.Env = slices.DeleteFunc(s.Env, func(pair string) bool { return strings.HasPrefix(pair, world.KeyEnv+"=") })
}

// deputy is the process of gpu-box's deputy, or 0. Looking does not wake it.
func (s scene) deputy() (pid int, argv []string) {
	for pid, args := range world.Processes(s.Box.Home) {
		if strings.Contains(args, "packetflow-deputy-") && strings.Contains(args, " serve ") {
			return pid, strings.Fields(args)
		}
	}
	return 0, nil
}

func (s scene) killDeputy() {
	s.t.Helper()
	pid, _ := s.deputy()
	killAndWait(s.t, s.World, pid, syscall.SIGKILL)
}

// expectNowhere searches the files under some folders, and the command line of every process.
func (s scene) expectNowhere(secret string, pattern string, dirs ...string) {
	s.t.Helper()
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if wanted, _ := filepath.Match(pattern, filepath.Base(path)); !wanted || entry == nil || !entry.Type().IsRegular() {
				return nil
			}
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) {
				s.t.Errorf("%s holds %s", path, secret)
			}
			return nil
		})
	}
	for pid, args := range s.Processes() {
		env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		if strings.Contains(args+string(env), secret) {
			s.t.Errorf("the process %s was started with %s", args, secret)
		}
	}
}

// topic is the secret part of a phone's URL.
const topic = "topic-7c41e09b"

// phone receives notices.
type phone struct {
	url string
	// down makes it answer with an error, and missed counts those answers.
	down   atomic.Bool
	missed atomic.Int64

	mu      sync.Mutex
	notices []string
}

func newPhone(t *testing.T) *phone {
	p := &phone{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			p.missed.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.notices = append(p.notices, string(body))
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + "/" + topic
	return p
}

// about gives the notices of a run, oldest first.
func (p *phone) about(run string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.notices), func(notice string) bool { return !strings.Contains(notice, run) })
}

// expectNotices waits until a run has had as many notices as events are given, and returns the last.
func (s scene) expectNotices(run string, events ...string) gjson.Result {
	s.t.Helper()
	rig.Eventually(s.t, "the notices", func() bool { return len(s.phone.about(run)) >= len(events) })
	notices := s.phone.about(run)
	var got []string
	for _, notice := range notices {
		got = append(got, gjson.Get(notice, "event").Str)
	}
	if !slices.Equal(got, events) {
		s.t.Fatalf("want the notices %q, got %q", events, notices)
	}
	return gjson.Parse(notices[len(notices)-1])
}
