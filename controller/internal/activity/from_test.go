package activity

import (
	"context"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// merger is a computer on which a job's commit is its label. Pieces conflict if the
// first is "left", and a job leaves that as it is if its label is "lazy".
type merger struct {
	computer
	specs  []jobs.Spec
	merges int
}

func (m *merger) Follow(_ context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	m.specs = append(m.specs, *req.Spec)
	result := jobs.Result{Status: jobs.Completed, Summary: "I did " + req.Spec.Label}
	if req.Spec.Workspace.Mode == jobs.ModeWorktree {
		result.Change = &jobs.Change{Worktree: "/" + req.Spec.Label, Base: "base", Commit: req.Spec.Label}
	}
	if req.Spec.Label == "lazy" {
		result.Change.Unresolved = "a.go"
	}
	return yield([]jobs.Event{{Seq: 1, Usage: &jobs.Usage{Requests: 1}}, {Seq: 2, Result: &result}})
}

func (m *merger) Combine(_ context.Context, req jobs.Combine) (combined jobs.Combined, _ error) {
	m.merges++
	combined.Change = jobs.Change{Base: "base", Commit: "merged"}
	if req.Pieces[0].Commit == "left" {
		combined.Conflicts = []jobs.Conflict{{File: "a.go", Jobs: []string{req.Pieces[0].Job, req.Pieces[1].Job}}}
	}
	return combined, nil
}

// session is one start of an engine, which makes its calls one at a time.
type session struct {
	history
	*merger
	set *Set
}

func (h history) open(epoch int) session {
	h.Helper()
	stored, err := h.db.Jobs("r")
	h.must(err)
	box, slots, ctx := &merger{}, &manager.Manager{}, h.Context()
	slots.SetLimit(1)
	return session{h, box, Open(Options{
		Owner:    owner{m: manifest.Manifest{Run: "r", Replay: manifest.ReplayAsked, Settings: config.Defaults("")}},
		Lifetime: Lifetime{ctx, ctx, ctx}, Epoch: epoch, Store: h.db, Host: box, Manager: slots,
		Keys: &Keys{}, Changed: &Signal{}, Background: func(func(context.Context)) {}, Stored: stored,
	})}
}

func (s session) call(label string, driver jobs.Driver, mode jobs.Mode, from *Source) Outcome {
	s.Helper()
	pending, err := s.set.Start(Call{
		Path: label, Label: label, Choice: config.Choice{Driver: driver}, From: from, Asked: Asked{Prompt: label},
		Spec: jobs.Spec{Prompt: "Do " + label, Workspace: jobs.Workspace{Mode: mode}},
	})
	s.must(err)
	outcome, err := pending.Wait()
	s.must(err)
	return outcome
}

func (s session) merge(labels ...string) *Source {
	s.Helper()
	var pieces []Outcome
	for _, label := range labels {
		pieces = append(pieces, s.call(label, jobs.DriverModel, jobs.ModeWorktree, nil))
	}
	source, err := s.set.Combine(pieces)
	s.must(err)
	_, err = s.set.Combine(pieces)
	s.must(err)
	return &source
}

func (s session) holds(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestACallIsKnownByWhatItStartsFrom(t *testing.T) {
	h := newHistory(t)
	s := h.open(0)
	s.call("read", jobs.DriverModel, jobs.ModeSharedAt, s.merge("a", "b"))
	if place := s.specs[2].Workspace; place.Mode != jobs.ModeRead || place.Start.Commit != "merged" || len(place.Start.Worktrees) != 2 {
		t.Errorf("the reader works in %+v, at %+v", place, place.Start)
	}
	s.merge("c")
	if s.merges != 1 {
		t.Errorf("the computer was asked for %d merges", s.merges)
	}
	if _, err := s.set.Combine([]Outcome{{Label: "read"}}); jobs.CodeOf(err) != jobs.CodeInvalid {
		t.Errorf("merging a reader gave %v", err)
	}
	s.holds(s.call("turn", jobs.DriverModel, jobs.ModeSharedTurn, s.merge("d")).Error.Message, "shared worktree")

	for _, pieces := range [][]string{{"a", "b"}, {"b", "a"}} {
		reordered := pieces[0] != "a"
		s = h.open(1)
		s.call("read", jobs.DriverModel, jobs.ModeRead, s.merge(pieces...))
		if ran := len(s.specs) > 0; ran != reordered {
			t.Errorf("resumed from %q, it ran %d jobs", pieces, len(s.specs))
		}
	}
}

func TestOnlyAModelsWriteJobStartsAtConflicts(t *testing.T) {
	h := newHistory(t)
	s := h.open(0)
	from := s.merge("left", "right")
	for _, refused := range []Outcome{
		s.call("read", jobs.DriverModel, jobs.ModeRead, from),
		s.call("check", jobs.DriverShell, jobs.ModeCopy, from),
		s.call("format", jobs.DriverShell, jobs.ModeWorktree, from),
	} {
		if refused.Status != jobs.Failed || refused.Error.Code != jobs.CodeConflict || len(s.specs) != 2 {
			t.Fatalf("%s is %s after %d jobs: %v", refused.Label, refused.Status, len(s.specs), refused.Error)
		}
		s.holds(refused.Error.Message, "a.go", `"left" (`+from.Jobs[0], `"right" (`+from.Jobs[1])
	}

	lazy := s.call("lazy", jobs.DriverModel, jobs.ModeWorktree, from)
	s.holds(s.specs[2].Prompt, "Do lazy", "- a.go", "> Do left", "> I did left", "> Do right", "> I did right")
	if lazy.Status != jobs.Failed || lazy.Error.Code != jobs.CodeConflict {
		t.Errorf("with markers left, the job is %s: %v", lazy.Status, lazy.Error)
	}

	s = h.open(1)
	s.call("lazy", jobs.DriverModel, jobs.ModeWorktree, s.merge("left", "right"))
	if again := s.specs[0]; again.Continues == nil || again.Continues.Job != lazy.Job {
		t.Errorf("resumed, it goes on from %+v", again.Continues)
	}
}
