package workspace

import (
	"cmp"
	"sync"
)

// together runs steps side by side, waits for all, and returns the error of the earliest in the list.
// Most of a short git command is its start, so those that do not depend on each other need not take turns.
func together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() { errs[i] = step() })
	}
	running.Wait()
	return cmp.Or(errs...)
}
