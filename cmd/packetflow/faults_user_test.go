package main

// The user of the fault test, who starts, follows, stops, resumes and prunes
// runs, and holds each command to its word.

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

// subject is a run, with what the commands have said of it.
type subject struct {
	// tag begins each of its effects.
	tag, workflow     string
	synced, stoppable bool
	// id is empty until a start has printed it.
	id string

	// resumable says that it was last seen failed or paused, and over that it has reached its end.
	resumable, over bool
	// stopAsked says that a stop was given, stopPromised that one was taken as
	// pending, and stopConfirmed that one said "cancelled".
	stopAsked, stopPromised, stopConfirmed bool
	// pruned says that a prune removed something of it, and perhapsPruned that one was cut short.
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

// tend gives the next command for a run that has none under way. Commands that
// overlap may end in any order, so only a lone attach settles how a run stands.
func (o *ordeal) tend(s *subject) {
	switch {
	case s.over || slices.ContainsFunc(o.errands, func(e *errand) bool { return e.subject == s }):
	case s.id == "":
		o.send(s, "run", "--computer", world.Computer, fmt.Sprint("--sync=", s.synced), s.workflow, "tag="+s.tag)
	case s.resumable:
		s.resumable = false
		o.resumeInARace(s)
	default:
		o.send(s, "attach", s.id)
	}
}

// resumeInARace resumes a run. Often a stop, a prune or a second resume sets out at about the same time.
func (o *ordeal) resumeInARace(s *subject) {
	racers := []func(){func() { o.send(s, "resume", s.id) }}
	switch roll := o.random.IntN(6); {
	case roll < 2 && s.stoppable:
		racers = append(racers, func() { o.stop(s) })
		o.count("stop")
	case roll == 2 || roll == 3:
		racers = append(racers, func() { o.prune() })
		o.count("prune")
	case roll == 4:
		racers = append(racers, racers[0])
		o.count("resume")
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
		o.send(s, "resume", s.id)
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
				e.subject.id = header[1]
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
	case e.verb == "stop" && json.Unmarshal(output, &run) == nil:
		o.noteStopped(e, run, result.Code)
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
		return e.sawFullDisk && blamesTheDisk.MatchString(refused.Error)
	case e.verb == "prune":
		for _, other := range o.subjects {
			other.perhapsPruned = true
		}
		return byFault || byKill
	case strings.Contains(refused.Error, "was pruned"):
		s.over = true // expectSound checks that there was such a prune
		return true
	case strings.Contains(refused.Error, "was cancelled") || refused.Code == jobs.CodeCancelled:
		return s.stopAsked
	}
	return byFault || byKill
}

var blamesTheDisk = regexp.MustCompile(`disk|no space left`)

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
	if e.verb != "attach" || slices.ContainsFunc(o.errands, func(other *errand) bool { return other.subject == s }) {
		return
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
