package main

// The user of the fault test, who starts, follows, hands off, stops, resumes and
// prunes runs, and holds each command to its word.

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// route is when a run is to be handed off.
type route int

const (
	stays route = iota
	leavesAtStart
	leavesUnderWay
)

// subject is a run, with what the commands have said of it.
type subject struct {
	// tag begins each of its effects.
	tag, workflow     string
	synced, stoppable bool
	route             route
	// id is empty until a start has printed it.
	id string
	// handed says that a command has reported it as handed off, or as on its way.
	handed bool

	// resumable says that it was last seen failed or paused, and over that it has reached its end.
	resumable, over bool
	// stopAsked says that a stop was given, stopPromised that one was taken as
	// pending, and stopConfirmed that one said "cancelled".
	stopAsked, stopPromised, stopConfirmed bool
	// pruned says that a prune removed something of it, and perhapsPruned that one may have without saying so.
	pruned, perhapsPruned bool
	// sealed are its effects when a command said that there would be no more.
	sealed   []string
	sealedBy string
}

func (s *subject) goesOn() bool { return !s.over }

// errand is a `workflows` command that is under way. A prune has no subject.
type errand struct {
	*world.Process
	verb    string
	subject *subject
	// These are the faults that it has met, of those that excuse an error.
	sawKill, sawFullDisk bool
}

func (o *ordeal) send(s *subject, verb string, args ...string) {
	process := o.w.Start(append([]string{"--json", "workflows", verb}, args...)...)
	o.errands = append(o.errands, &errand{Process: process, verb: verb, subject: s, sawFullDisk: o.full.on()})
}

// handOffFlags are those of a command that hands its run off, if it is to.
func handOffFlags(leaves bool) []string {
	return []string{fmt.Sprint("--hand-off=", leaves), fmt.Sprint("--send-key=", leaves)}
}

func (o *ordeal) start(s *subject) {
	args := []string{"--computer", world.Computer, fmt.Sprint("--sync=", s.synced), s.workflow, "tag=" + s.tag}
	o.send(s, "run", append(args, handOffFlags(s.route == leavesAtStart)...)...)
}

// resume also hands off a run that is to leave, and has not yet.
func (o *ordeal) resume(s *subject) {
	if s.handed {
		o.send(s, "resume", s.id)
	} else {
		o.send(s, "resume", append(handOffFlags(s.route != stays), s.id)...)
	}
}

func (o *ordeal) handOff(s *subject) { o.send(s, "hand-off", s.id, "--send-key") }

// tend gives the next command for a run that has none under way. Commands that
// overlap may end in any order, so only a lone attach settles how a run stands.
func (o *ordeal) tend(s *subject) {
	switch {
	case s.over || slices.ContainsFunc(o.errands, func(e *errand) bool { return e.subject == s }):
	case s.id == "":
		o.start(s)
	case s.resumable:
		s.resumable = false
		o.resumeInARace(s)
	default:
		o.send(s, "attach", s.id)
	}
}

// resumeInARace resumes a run. Often a stop, a prune or a second resume sets out at about the same time.
func (o *ordeal) resumeInARace(s *subject) {
	racers := []func(){func() { o.resume(s) }}
	switch roll := o.random.IntN(6); {
	case roll < 2 && s.stoppable:
		racers = append(racers, func() { o.stop(s) })
		o.count("stop", s.handed)
	case roll == 2 || roll == 3:
		racers = append(racers, func() { o.prune() })
		o.count("prune", s.handed)
	case roll == 4:
		racers = append(racers, racers[0])
		o.count("resume", s.handed)
	}
	o.random.Shuffle(len(racers), func(i, j int) { racers[i], racers[j] = racers[j], racers[i] })
	for _, start := range racers {
		start()
		time.Sleep(o.upTo(20 * time.Millisecond))
	}
}

// pick chooses among the runs that have started and are not over. It gives nil if none fits.
func (o *ordeal) pick(fits func(*subject) bool) *subject {
	found := slices.DeleteFunc(slices.Clone(o.subjects), func(s *subject) bool { return s.id == "" || s.over || !fits(s) })
	if len(found) == 0 {
		return nil
	}
	return found[o.random.IntN(len(found))]
}

func (o *ordeal) stop(s *subject) {
	s.stopAsked = true
	o.send(s, "stop", s.id)
}

func (o *ordeal) stopOne() bool {
	s := o.pick(func(s *subject) bool { return s.stoppable })
	if s != nil {
		o.stop(s)
	}
	return s != nil
}

// resumeOne resumes a run whatever it is doing. If a stop could not be stored,
// a resume would rightly repeat the jobs that it cancelled, so such runs are left.
func (o *ordeal) resumeOne() bool {
	s := o.pick(func(s *subject) bool { return !s.stopAsked || s.stopConfirmed })
	if s != nil {
		o.resume(s)
	}
	return s != nil
}

// handOffOne hands off a run that is to leave, whatever it is doing.
func (o *ordeal) handOffOne() bool {
	s := o.pick(func(s *subject) bool { return s.route != stays && !s.handed })
	if s != nil {
		o.handOff(s)
	}
	return s != nil
}

func (o *ordeal) prune() bool {
	o.send(nil, "prune", "--computer", world.Computer, "--yes", fmt.Sprint("--force=", o.random.IntN(2) == 0))
	return true
}

var runID = regexp.MustCompile(`(?m)^\w+ (wf_\w+)\n`)

// collect learns the ids of new runs from their headers, and judges the commands that have ended.
func (o *ordeal) collect() {
	for _, e := range slices.Clone(o.errands) {
		exited := e.Exited()
		if e.verb == "run" && e.subject.id == "" {
			if header := runID.FindStringSubmatch(e.Output()); header != nil {
				e.subject.id, e.subject.handed = header[1], e.subject.route == leavesAtStart
			}
		}
		if exited {
			o.errands = slices.DeleteFunc(o.errands, func(other *errand) bool { return other == e })
			o.judge(e, e.Wait())
		}
	}
}

// refusal is the JSON of a command that could not do its work.
type refusal struct {
	Error string
	Code  jobs.Code
}

func (o *ordeal) judge(e *errand, result world.Result) {
	var refused refusal
	var run api.Run
	var leftovers []jobs.Leftover
	output := []byte(result.Stdout)
	switch {
	case json.Unmarshal(output, &refused) == nil && refused.Code != "":
		if !o.excuse(e, refused) {
			o.Fatalf("%s of %+v had no cause to fail: %v", e.verb, e.subject, result)
		}
		o.tally[fmt.Sprintf("%s refused as %s", e.verb, refused.Code)]++
	case e.verb == "prune" && json.Unmarshal(output, &leftovers) == nil && result.Code == 0:
		o.notePruned(leftovers)
		o.notePerhapsPruned() // it may have been cut short and made again, and then lists only the rest
	case e.verb == "stop" && json.Unmarshal(output, &run) == nil:
		o.noteStopped(e, run, result.Code)
	case e.verb == "hand-off" && json.Unmarshal(output, &run) == nil:
		o.noteHandedOff(e.subject, run, result.Code)
	case json.Unmarshal(output, &run) == nil && run.ID == e.subject.id:
		o.noteFollowed(e, run, result.Code)
	default:
		o.Fatalf("%s of %+v: %v", e.verb, e.subject, result)
	}
}

// excuse reports whether a command was right to refuse. One that follows a run never is.
func (o *ordeal) excuse(e *errand, refused refusal) bool {
	s := e.subject
	byFault := refused.Code == jobs.CodeUnreachable || (e.sawFullDisk && blamesTheDisk.MatchString(refused.Error))
	// A resume or a prune is not sent again if the controller dies under it.
	byKill := e.sawKill && strings.Contains(refused.Error, "the controller went away")
	switch {
	case e.verb == "attach" || runID.MatchString(e.Output()):
		return false
	case e.verb == "run":
		return byFault // and it must have started nothing, which expectSound checks
	case e.verb == "stop":
		// The stop of a run that its deputy has paused needs the link.
		return byFault && (s.route != stays || refused.Code != jobs.CodeUnreachable)
	case e.verb == "prune":
		o.notePerhapsPruned()
		return byFault || byKill
	case notRunning.MatchString(refused.Error):
		return true
	case strings.Contains(refused.Error, "was pruned") || (s.synced && strings.Contains(refused.Error, "does not exist on the computer")):
		// A prune that is cut short may remove a failed run's synced copy, and not get to note that.
		s.over = true // expectSound checks that there was such a prune
		return true
	case strings.Contains(refused.Error, "was cancelled") || refused.Code == jobs.CodeCancelled:
		return s.stopAsked
	}
	return byFault || byKill
}

var (
	blamesTheDisk = regexp.MustCompile(`disk|no space left`)
	// notRunning is the refusal of a hand-off that came after the run's end.
	notRunning = regexp.MustCompile(`^run \w+ is (failed|paused|completed|cancelled)\b.*hand.off`)
)

func (o *ordeal) noteHandedOff(s *subject, run api.Run, code int) {
	confirmed := run.DrivenBy == world.Computer && code == 0
	if !confirmed && (!run.HandingOff || code != 3) {
		o.Fatalf("the hand-off of %s left it %s and driven by %s, with exit code %d", s.id, run.Status, run.DrivenBy, code)
	}
	s.handed = true
}

func (o *ordeal) notePerhapsPruned() {
	for _, s := range o.subjects {
		s.perhapsPruned = true
	}
}

func (o *ordeal) notePruned(leftovers []jobs.Leftover) {
	for _, s := range o.subjects {
		if slices.ContainsFunc(leftovers, func(left jobs.Leftover) bool { return left.Run == s.id && s.id != "" && left.Removed }) {
			s.pruned = true
			o.seal(s, "a prune")
		}
	}
}

func (o *ordeal) noteStopped(e *errand, run api.Run, code int) {
	s := e.subject
	switch {
	case run.Status == api.Running && run.StopRequested && code == 3:
		s.stopPromised = s.stopPromised || !e.sawFullDisk
	case run.Status == api.Running || run.Status == api.Paused || code != 0:
		o.Fatalf("the stop of %s left it %s, with exit code %d", s.id, run.Status, code)
	case run.Status == api.Cancelled:
		s.stopConfirmed = true
		o.seal(s, "a stop")
	}
}

func (o *ordeal) noteFollowed(e *errand, run api.Run, code int) {
	s := e.subject
	if want, ended := followerCodes[run.Status]; !ended || code != want {
		o.Fatalf("%s of %s left it %s, with exit code %d", e.verb, s.id, run.Status, code)
	}
	o.expectExplained(s, run)
	s.handed = s.handed || run.DrivenBy == world.Computer
	if e.verb != "attach" || slices.ContainsFunc(o.errands, func(other *errand) bool { return other.subject == s }) {
		return
	}
	if s.stopPromised && run.Status == api.Paused {
		o.Fatalf("%+v is paused after a pending stop", s)
	}
	lostItsStop := slices.ContainsFunc(run.Jobs, func(job api.Job) bool { return job.Status == jobs.Cancelled })
	s.over = run.Status == api.Completed || run.Status == api.Cancelled || lostItsStop
	s.resumable = !s.over
}

var followerCodes = map[api.RunStatus]int{api.Completed: 0, api.Failed: 1, api.Paused: 1, api.Cancelled: 130}

func (o *ordeal) describeErrands() string {
	var text strings.Builder
	for _, e := range o.errands {
		fmt.Fprintf(&text, "--- %s of %+v:\n%s\n", e.verb, e.subject, e.Output())
	}
	return text.String()
}
