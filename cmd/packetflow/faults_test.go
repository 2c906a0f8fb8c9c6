package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

var (
	faultCount = flag.Int("faults", 20, "how many faults TestFaults injects at least")
	faultSeed  = flag.Uint64("seed", 1, "the seed of TestFaults")
)

// countable leaves one line for each effect, through every kind of job: shell
// steps, a model's commands, a write step and its verifier.
var countable = "mode = \"parallel\"\nfan_out = [\"a\", \"b\", \"c\"]\n" +
	shell(`for n in 1 2 3 4 5; do echo $n; sleep 0.03; done; echo {{.inputs.round}} fan {{.item}} >> ~/effects/log`) +
	then("model") + "mode = \"parallel\"\nfan_out = [\"x\", \"y\"]\nprompt = \"{{.inputs.round}} model {{.item}}\"" +
	then("write") + "allow_write = true\n" + shell(`echo {{.inputs.round}} write $PACKETFLOW_ATTEMPT | tee attempt >> ~/effects/log`) +
	judgedBy("shell", "sh", `echo {{.inputs.round}} verify $PACKETFLOW_ATTEMPT >> ~/effects/log; grep -q 'write 2' attempt`, 1) +
	then("last") + shell(`echo {{.inputs.round}} last >> ~/effects/log; printf %s {{.steps.countable}}`)

var countableEffects = []string{
	"fan a", "fan b", "fan c", "model x 0", "model x 1", "model y 0", "model y 1", "write 1", "verify 1", "write 2", "verify 2", "last",
}

func leavesEffects(r model.Request) model.Reply {
	if r.Turn == 2 {
		return model.Reply{Text: "done"}
	}
	return model.Reply{Calls: []model.Call{model.Tool("shell", map[string]string{"command": fmt.Sprintf("echo %s %d >> ~/effects/log", r.Prompt, r.Turn)})}}
}

// saboteur injects faults. The seed fixes their kinds and the pauses between
// them; what each one hits depends on the machine's timing too.
type saboteur struct {
	*testing.T
	w      *world.World
	random *rand.Rand
	// kinds counts the faults, and stages what the run was doing at each.
	kinds, stages map[string]int
	total         int
}

// TestFaults takes runs through cut links, black holes and killed controllers.
// docs/guarantees.md gives the command for the long form.
func TestFaults(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true, RTT: 10 * time.Millisecond, Script: leavesEffects, Config: mayLeaveEffects})
	s := &saboteur{T: t, w: w, random: rand.New(rand.NewPCG(*faultSeed, 0)), kinds: map[string]int{}, stages: map[string]int{}}
	log := effects(w)
	workflow(w, "countable", countable)

	var want []string
	rounds := 0
	for ; s.total < *faultCount; rounds++ {
		s.expectWhole(s.round(rounds))
		for _, effect := range countableEffects {
			want = append(want, fmt.Sprint("r", rounds, " ", effect))
		}
	}
	got := strings.Split(strings.TrimSpace(readFile(t, log)), "\n")
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the effects were\n%q\nand not\n%q", got, want)
	}
	s.expectNothingLeft()
	t.Logf("%d faults in %d runs, %d effects, %d model requests for %d turns\nkinds: %v\nstages: %v",
		s.total, rounds, len(got), len(w.Model.Requests()), 6*rounds, s.kinds, s.stages)
}

// round runs the workflow once, with faults until it ends.
func (s *saboteur) round(n int) api.Run {
	w := s.w
	if n%2 == 0 {
		// The agent has to be deployed again, and the upload is cut part way.
		w.OK("controller", "stop")
		if err := os.RemoveAll(filepath.Join(w.Box.Home, ".packetflow", "agent", "bin")); err != nil {
			s.Fatal(err)
		}
		w.Link.CutAfter(10_000 + s.random.Int64N(2_000_000))
		s.count("cut at a byte", "deploying")
	}
	for {
		ended := make(chan world.Result, 1)
		follower := w.Start("workflows", "run", "--computer", "gpu-box", "countable", "round=r"+strconv.Itoa(n))
		go func() { ended <- follower.Wait() }()
		result := s.sabotage(follower, ended)
		w.Link.Restore()
		runs := world.JSON[[]api.RunSummary](w, "workflows", "runs", "--limit", "0")
		if result.Code == 3 && len(runs) == n {
			continue // it could not be reached, and truly started nothing
		}
		if result.Code != 0 || len(runs) != n+1 || result.Stdout != strings.Repeat("\n1\n2\n3\n4\n5\n", 3)[1:] {
			s.Fatalf("round %d, with %d runs: %v", n, len(runs), result)
		}
		return world.JSON[api.Run](w, "workflows", "last")
	}
}

func (s *saboteur) sabotage(follower *world.Process, ended <-chan world.Result) world.Result {
	link, early := s.w.Link, 0
	// The pauses grow, so that a slow machine gets to the end too.
	for most := 500 * time.Millisecond; ; most += 50 * time.Millisecond {
		select {
		case result := <-ended:
			return result
		case <-time.After(time.Duration(s.random.Int64N(int64(most)))):
		}
		stage := "running"
		if !strings.Contains(follower.Output(), "wf_") {
			// An upload begins again after each fault, so it is spared after a few.
			if stage, early = "starting", early+1; early > 3 {
				most -= 50 * time.Millisecond
				continue
			}
		}
		switch roll := s.random.IntN(40); {
		case roll < 8:
			link.Cut()
			s.count("cut", stage)
		case roll < 18: // within the next spawn, answer or result
			link.CutAfter(s.random.Int64N(3000))
			s.count("cut at a byte", stage)
		case roll < 26:
			link.Blackhole()
			time.Sleep(time.Duration(s.random.IntN(300)) * time.Millisecond)
			if roll%2 == 0 {
				link.Cut() // what was held up never arrives
			}
			link.Restore()
			s.count("black hole", stage)
		case roll == 26 && *faultCount >= 100:
			link.Blackhole()
			time.Sleep(16 * time.Second) // until the heartbeat gives up; the old bytes arrive late
			link.Restore()
			s.count("long black hole", stage)
		default:
			if pid := world.JSON[api.Controller](s.w, "controller", "status").PID; pid != 0 {
				killAndWait(s.T, s.w, pid, syscall.SIGKILL)
				s.count("controller killed", stage)
			}
		}
	}
}

func (s *saboteur) count(kind, stage string) {
	s.kinds[kind]++
	s.stages[stage]++
	s.total++
}

// expectWhole checks that each call ran as one job, with a gapless transcript.
func (s *saboteur) expectWhole(run api.Run) {
	if len(run.Jobs) != 10 || run.Stats.Agents.Completed != 10 {
		s.Fatalf("run %s has the jobs %s", run.ID, outline(run))
	}
	for _, job := range run.Jobs {
		events := world.JSON[struct{ Events []jobs.Event }](s.w, "jobs", "logs", job.ID).Events
		output := ""
		for i, e := range events {
			if e.Seq != uint64(i+1) || (e.Result != nil) != (i == len(events)-1) {
				s.Fatalf("event %d of %d of %s is %+v", i+1, len(events), job.Label, e)
			}
			if e.Kind == jobs.EventOutput {
				output += e.Text
			}
		}
		if len(events) < 2 || (job.Step == "countable" && output != "1\n2\n3\n4\n5\n") {
			s.Errorf("%s has %d events, with the output %q", job.Label, len(events), output)
		}
	}
}

// expectNothingLeft has the daemons dump their goroutines as they quit, and
// looks there for any that belongs to a job. The world looks for processes.
func (s *saboteur) expectNothingLeft() {
	w := s.w
	agent := world.JSON[api.ComputerStatus](w, "computers", "status", "gpu-box").Agent.PID
	controller := world.JSON[api.Controller](w, "controller", "status").PID
	rig.Eventually(s, "only daemons and one bridge to remain", func() bool {
		own := slices.DeleteFunc(slices.Collect(maps.Values(w.Processes())), func(args string) bool { return strings.Contains(args, "sshd") })
		return len(own) <= 4 // the controller, both agents and the bridge
	})
	for pid, logs := range map[int]string{controller: filepath.Join(w.State, "controller*.log"), agent: filepath.Join(w.Box.Home, ".packetflow", "agent", "*.log")} {
		killAndWait(s.T, w, pid, syscall.SIGQUIT)
		paths, _ := filepath.Glob(logs)
		if len(paths) != 1 {
			s.Fatalf("%s matches %v", logs, paths)
		}
		dump := readFile(s.T, paths[0])
		if !strings.Contains(dump, "SIGQUIT") {
			s.Errorf("%s has no dump", paths[0])
		}
		for _, frame := range []string{"/activity.", "/manager.", "(*liveRun)", "host.(*job)", "/journal.", "/process.", "(*Host).Follow", "DATA RACE"} {
			if strings.Contains(dump, frame) {
				s.Errorf("a goroutine in %s is left:\n%s", frame, dump)
			}
		}
	}
}
