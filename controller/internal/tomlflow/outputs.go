package tomlflow

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
)

// folders are the names that a step's jobs have among the run's outputs.
type folders struct {
	work, verify, baseline string
	// items has one for each fan_out value.
	items []string
}

// nameFolders gives each step its folders. A check has one beside its step's, which no later step sees.
func (f *flow) nameFolders() {
	var names []string
	for _, suffix := range []string{"", ".verify", ".baseline"} {
		for _, s := range f.steps {
			names = append(names, s.Name+suffix)
		}
	}
	names = activity.FolderNames(names)
	for i, s := range f.steps {
		s.folders = folders{names[i], names[len(f.steps)+i], names[2*len(f.steps)+i], activity.FolderNames(s.FanOut)}
	}
}

// file gives a call its place among the run's outputs.
func (s *step) file(call *activity.Call, folder ...string) {
	call.Folder, call.Nested = path.Join(folder...), s.flow.Nested
	if call.Nested != "" {
		call.Folder = activity.FolderNames([]string{s.flow.workflow.Name})[0] + "/" + call.Folder
	}
}

// fileCheck places a check that is of the whole step, or of its one item.
func (s *step) fileCheck(call *activity.Call, folder string) {
	if s.item != nil {
		folder += "/" + s.itemFolder(0)
	}
	s.file(call, folder)
}

// itemFolder is the folder of the ith of items. It is empty for a single step.
func (s *step) itemFolder(i int) string {
	switch {
	case s.item != nil:
		return s.folders.items[s.item.index]
	case s.Parallel:
		return s.folders.items[i]
	}
	return ""
}

// produced is the outputs of the last attempt at each work job so far, whether or not that passed.
type produced struct {
	mu       sync.Mutex
	byFolder map[string]jobs.Input
}

func (p *produced) note(calls []activity.Call, outcomes []activity.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byFolder == nil {
		p.byFolder = map[string]jobs.Input{}
	}
	for i, outcome := range outcomes {
		switch {
		case calls[i].Role == api.Verifier:
		case outcome.Outputs == nil:
			delete(p.byFolder, outcome.Folder)
		default:
			p.byFolder[outcome.Folder] = outcome.Outputs.At(outcome.Folder)
		}
	}
}

// inputs is what a step that begins now can read.
func (p *produced) inputs() *jobs.Inputs {
	p.mu.Lock()
	defer p.mu.Unlock()
	return activity.Inputs(slices.SortedFunc(maps.Values(p.byFolder), func(a, b jobs.Input) int { return strings.Compare(a.Path, b.Path) }))
}
