package main

// The fault test's hand-offs: faults that are aimed at their stages, and the search for the key.

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// stage is how far a hand-off has got.
type stage int

const (
	// atUpload has the deputy's program on the link. Zero is a hand-off that has not begun.
	atUpload stage = iota + 1
	// atCheck has the deputy's answer on the link.
	atCheck
	// atDetach has a run that was under way with no engine, and not yet stored as being sent.
	atDetach
	// atParcel has the run stored as being sent, and not yet at the deputy.
	atParcel
	// atConfirmation has the deputy driving the run, unknown to the laptop.
	atConfirmation
	afterHandOff
)

func (s stage) String() string {
	return []string{"start", "upload", "check", "detach", "parcel", "confirmation", "end"}[s]
}

// stageLines are what the two controllers log as each stage begins.
var stageLines = map[stage]string{
	atCheck: "is being checked", atDetach: "is detached", atParcel: "is being sent", atConfirmation: "is taken over",
	afterHandOff: "is confirmed",
}

// ambush is a fault that waits for a stage.
type ambush struct {
	stage stage
	fault fault
}

var ambushFaults = []fault{
	{name: "cut", inject: (*ordeal).cut},
	{name: "controller killed", inject: (*ordeal).kill},
	{name: "deputy killed", inject: (*ordeal).killDeputy},
}

// nextAmbush deals from a deck for each route, which has every fault at every stage but the upload.
func (o *ordeal) nextAmbush(r route) ambush {
	deck := o.ambushes[r]
	if len(deck) == 0 {
		for at := atCheck; at < afterHandOff; at++ {
			for _, f := range ambushFaults {
				if at != atDetach || r == leavesUnderWay {
					deck = append(deck, ambush{at, f})
				}
			}
		}
		o.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	}
	o.ambushes[r] = deck[1:]
	return deck[0]
}

// handOffInto hands a run off, and strikes when that has reached the ambush's stage.
// Until then the link is opened for less than its latency at a time, so that no
// stage can pass between two looks. The fault counts for the stage that it really hit.
func (o *ordeal) handOffInto(s *subject, a ambush) {
	if s.route == leavesUnderWay {
		effects := o.random.IntN(5)
		o.attend(s, "the run to get going", func() bool { return s.id != "" && len(o.effectsByTag()[s.tag]) >= effects })
	}
	reached := o.stageOf(s)
	if s.route == leavesUnderWay {
		o.handOff(s)
	}
	settled := func() bool {
		return s.id != "" && !slices.ContainsFunc(o.errands, func(e *errand) bool { return e.subject == s && e.verb == "hand-off" })
	}
	o.attend(s, "the "+a.stage.String(), func() bool {
		if a.stage != atUpload { // which lasts long enough
			o.w.Link.Restore()
			time.Sleep(time.Millisecond)
			o.w.Link.Blackhole()
		}
		return reached() >= a.stage || settled()
	})
	if at := reached(); at >= a.stage && at != afterHandOff && a.fault.inject(o) {
		o.count(a.fault.name, true)
		o.tally[fmt.Sprintf("at the %s: %s", at, a.fault.name)]++
	}
	o.w.Link.Restore()
	o.attend(s, "the hand-off to end", settled)
}

// attend plays the user of one run, with no new fault, until done reports true.
func (o *ordeal) attend(s *subject, what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(began) > stallLimit {
			o.Fatalf("waited in vain for %s of %+v:\n%s", what, s, o.describeErrands())
		}
		o.collect()
		if s.id == "" {
			o.tend(s)
		}
	}
}

// stageOf returns a function that tells how far the next hand-off of a run has got.
// A new run's id is not known yet, so it goes by the lines that name no other run.
func (o *ordeal) stageOf(s *subject) func() stage {
	old := map[string]bool{}
	for line := range strings.Lines(o.controllerLogs()) {
		old[line] = true
	}
	return func() (reached stage) {
		if slices.ContainsFunc(o.errands, func(e *errand) bool {
			return e.subject == s && strings.Contains(e.Output(), "uploading the deputy")
		}) {
			reached = atUpload
		}
		for line := range strings.Lines(o.controllerLogs()) {
			names := func(other *subject) bool { return other != s && other.id != "" && strings.Contains(line, other.id) }
			if old[line] || slices.ContainsFunc(o.subjects, names) {
				continue
			}
			for at, text := range stageLines {
				if strings.Contains(line, text) {
					reached = max(reached, at)
				}
			}
		}
		return reached
	}
}

func (o *ordeal) agentFolder(within ...string) string {
	return filepath.Join(append([]string{o.w.Box.Home, ".packetflow", "agent"}, within...)...)
}

func (o *ordeal) controllerLogs() string {
	own, _ := filepath.Glob(filepath.Join(o.w.State, "controller*.log"))
	theirs, _ := filepath.Glob(o.agentFolder("deputy", "*", "*.log"))
	var all []byte
	for _, path := range slices.Concat(own, theirs) {
		text, _ := os.ReadFile(path)
		all = append(all, text...)
	}
	return string(all)
}

// processes are the world's whose command line has all these words.
func (o *ordeal) processes(words ...string) (pids []int) {
	for pid, args := range o.w.Processes() {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(args, word) }) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (o *ordeal) deputies() []int { return o.processes("/packetflow-deputy-", " serve ") }

func (o *ordeal) killDeputy() bool {
	pids := o.deputies()
	for _, pid := range pids {
		killAndWait(o.T, o.w, pid, syscall.SIGKILL)
	}
	return len(pids) > 0
}

// removeDeputy makes the computer one that has never had a deputy. Call it only when all runs are over.
func (o *ordeal) removeDeputy() {
	rig.Eventually(o, "the deputy to end", func() bool {
		pids := slices.Concat(o.processes(" keep-deputy "), o.deputies())
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
		return len(pids) == 0
	})
	if err := os.RemoveAll(o.agentFolder("deputy")); err != nil {
		o.Fatal(err)
	}
}

// expectNoKeyOnTheComputer searches every file of the computer's account, and the
// command line and environment of each of its processes.
func (o *ordeal) expectNoKeyOnTheComputer() {
	var paths []string
	_ = filepath.WalkDir(o.w.Box.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // jobs add and remove files meanwhile
			paths = append(paths, path)
		}
		return nil
	})
	if !slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == "state.db" }) {
		o.Errorf("the deputy's state is not among the %d files that are searched", len(paths))
	}
	o.tally["files searched"] += len(paths)
	for pid := range world.Processes(o.w.Box.Home) {
		paths = append(paths, fmt.Sprintf("/proc/%d/cmdline", pid), fmt.Sprintf("/proc/%d/environ", pid))
	}
	for _, path := range paths {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(world.Key)) {
			o.Errorf("the key is in %s", path)
		}
	}
}
