package main

// The fault test. This file has its workflow and its course; the others of its
// name inject the faults, play the user, and check what came of it.

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

var (
	faultCount = flag.Int("faults", 30, "how many faults TestFaults injects at least")
	faultSeed  = flag.Uint64("seed", 1, "the seed of TestFaults")
)

// countable leaves one line for each effect, through every kind of job: shell
// steps, a model's commands, a write step and its verifier. Its step "stumble"
// fails the first time, so that every run needs a resume.
var countable = "mode = \"parallel\"\nfan_out = [\"a\", \"b\", \"c\"]\n" +
	shell(`for n in 1 2 3 4 5; do echo $n; sleep 0.03; done; echo {{.inputs.tag}} fan {{.item}} >> ~/effects/log`) +
	then("model") + "mode = \"parallel\"\nfan_out = [\"x\", \"y\"]\nprompt = \"{{.inputs.tag}} model {{.item}}\"" +
	then("write") + "allow_write = true\n" + shell(`echo {{.inputs.tag}} write $PACKETFLOW_ATTEMPT | tee attempt >> ~/effects/log`) +
	judgedBy("shell", "sh", `echo {{.inputs.tag}} verify $PACKETFLOW_ATTEMPT >> ~/effects/log; grep -q 'write 2' attempt`, 1) +
	then("stumble") + shell(`if mkdir ~/effects/{{.inputs.tag}}; then echo {{.inputs.tag}} stumble >> ~/effects/log; exit 7; fi
echo {{.inputs.tag}} recover >> ~/effects/log`) +
	then("last") + shell(`test -e greeting.txt && echo {{.inputs.tag}} last >> ~/effects/log && printf %s {{.steps.countable}}`)

// nesting runs countable from a script, which pauses where a TOML run fails.
const nesting = `log("begun"); const result = await workflow("countable", args); log("ended"); return result`

var countableEffects = []string{
	"fan a", "fan b", "fan c", "model x 0", "model x 1", "model y 0", "model y 1",
	"write 1", "verify 1", "write 2", "verify 2", "stumble", "recover", "last",
}

func leavesEffects(r model.Request) model.Reply {
	if r.Turn == 2 {
		return model.Reply{Text: "done"}
	}
	command := fmt.Sprintf("echo %s %d >> ~/effects/log", r.Prompt, r.Turn)
	return callsShell(command)
}

// ordeal is one run of the fault test, driven by one goroutine. The seed fixes
// the order of the faults; what each one hits depends on the machine's timing too.
type ordeal struct {
	*testing.T
	w      *world.World
	random *rand.Rand
	// log is the path of the file of effects.
	log string

	// subjects are all runs so far, and errands the commands that are under way.
	subjects []*subject
	errands  []*errand
	saboteur
	// tally counts what was seen, for the report.
	tally map[string]int
}

// TestFaults takes runs through broken links, a controller that is killed or
// frozen, a killed deputy, a full disk, and a user who hands off, stops, resumes
// and prunes at random.
// docs/guarantees.md gives the command for the long form.
func TestFaults(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{
		Deputy: true, Proxy: true, RTT: 10 * time.Millisecond, SmallDisk: true, Script: leavesEffects, Config: mayLeaveEffects,
	})
	o := &ordeal{T: t, w: w, random: rand.New(rand.NewPCG(*faultSeed, 0)), log: effects(w), tally: map[string]int{}}
	o.kinds, o.ambushes = map[string]int{}, map[route][]ambush{}
	t.Cleanup(o.relent)
	workflow(w, "countable", countable)
	saveScript(w, "nesting", nesting)

	for round := 0; o.total < *faultCount && !t.Failed(); round++ {
		o.round(round)
		t.Logf("round %d is over after %d faults", round, o.total)
	}
	o.expectNothingLeft()
	o.report()
}

// stallLimit only catches a hang.
const stallLimit = 90 * time.Second

// cast makes a round's four runs: two of each language, of which the user may stop
// one. Two work in a synced copy. One stays with the laptop, and the others leave it.
func (o *ordeal) cast(round int) (runs []*subject) {
	for i, name := range []string{"countable", "nesting", "countable", "nesting"} {
		s := &subject{tag: fmt.Sprint("r", len(o.subjects)), workflow: name, synced: (i+round)%2 == 0, stoppable: i >= 2}
		runs, o.subjects = append(runs, s), append(o.subjects, s)
	}
	o.random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	either := []route{leavesAtStart, leavesUnderWay}[round%2]
	for i, r := range []route{either, leavesAtStart, leavesUnderWay, stays} {
		runs[i].route = r
	}
	return runs
}

// round takes four runs side by side to their ends. It opens with hand-offs that
// meet an aimed fault each, and after that the faults come at random.
func (o *ordeal) round(n int) {
	runs := o.cast(n)
	if n%3 == 0 {
		o.cutADeployment()
		o.handOffInto(runs[0], ambush{atUpload, ambushFaults[n/6%2]})
	}
	for _, s := range runs[1:3] {
		o.handOffInto(s, o.nextAmbush(s.route))
	}
	o.expectNoKeyOnTheComputer()

	progress, stalled, next := "", time.Now(), time.Now()
	for sinceProgress := 0; len(o.errands) > 0 || slices.ContainsFunc(runs, (*subject).goesOn); time.Sleep(5 * time.Millisecond) {
		o.endSpells(time.Now())
		o.collect()
		for _, s := range runs {
			o.tend(s)
		}
		if now := readFile(o.T, o.log); now != progress {
			progress, stalled, sinceProgress = now, time.Now(), 0
		}
		if time.Since(stalled) > stallLimit {
			o.Fatalf("the runs make no progress:\n%s", o.describeErrands())
		}
		if time.Now().After(next) && slices.ContainsFunc(runs, (*subject).goesOn) && o.strike() {
			// The pauses grow while nothing gets done, so that a slow machine gets to the end too.
			sinceProgress++
			next = time.Now().Add(o.upTo(time.Duration(sinceProgress) * 100 * time.Millisecond))
		}
	}
	o.relent()
	o.expectSound(runs)
	o.expectNoKeyOnTheComputer()
}

// cutADeployment has the agent and the deputy deployed again, and the agent's upload cut part way.
func (o *ordeal) cutADeployment() {
	o.w.OK("controller", "stop")
	o.removeDeputy()
	if err := os.RemoveAll(o.agentFolder("bin")); err != nil {
		o.Fatal(err)
	}
	o.w.Link.CutAfter(10_000 + o.random.Int64N(2_000_000))
	o.count("cut at a byte", false)
}

func (o *ordeal) upTo(most time.Duration) time.Duration {
	return time.Duration(o.random.Int64N(int64(most)))
}
