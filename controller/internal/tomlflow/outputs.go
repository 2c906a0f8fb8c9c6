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
		n := len(f.steps)
		s.folders = folders{work: names[i], verify: names[n+i], baseline: names[2*n+i], items: activity.FolderNames(s.FanOut)}
	}
}

// placeOutputs gives a call its folder among the run's outputs.
func (s *step) placeOutputs(call *activity.Call, folder ...string) {
	call.Folder, call.Nested = path.Join(folder...), s.flow.Nested
	if call.Nested != "" {
		call.Folder = activity.FolderNames([]string{s.flow.workflow.Name})[0] + "/" + call.Folder
	}
}

// placeCheckOutputs is placeOutputs for a verifier or a baseline. That of an independent item gets a folder within.
func (s *step) placeCheckOutputs(call *activity.Call, folder string) {
	if s.item != nil {
		folder += "/" + s.itemFolder(0)
	}
	s.placeOutputs(call, folder)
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
	byPath := func(a, b jobs.Input) int { return strings.Compare(a.Path, b.Path) }
	return activity.Inputs(slices.SortedFunc(maps.Values(p.byFolder), byPath))
}
