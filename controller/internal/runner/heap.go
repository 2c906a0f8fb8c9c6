package runner

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	heapInterval = 10 * time.Millisecond
	// heapGrace is short because the heap goes on growing meanwhile.
	heapGrace = 100 * time.Millisecond
)

// heapWatch samples the heap while the script runs, and costs nothing while
// the script waits for agents.
type heapWatch struct {
	busy atomic.Bool
	wake chan struct{}
}

func (w *heapWatch) pause() { w.busy.Store(false) }

func (w *heapWatch) resume() {
	w.busy.Store(true)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// waitOver returns once more than limit bytes are in use. Garbage does not count.
func (w *heapWatch) waitOver(limit uint64) {
	for {
		if !w.busy.Load() {
			<-w.wake
		}
		time.Sleep(heapInterval)
		if readMetric("/memory/classes/heap/objects:bytes") <= limit {
			continue
		}
		runtime.GC()
		if readMetric("/gc/heap/live:bytes") > limit {
			return
		}
	}
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// guardHeap fails the script when it outgrows limit. An interrupt gives the
// line, but a built-in function does not heed one.
func (e *engine) guardHeap(limit uint64) {
	e.heap.waitOver(limit)
	const message = "the script used more than %d MiB of memory; look for a list or string that grows without end"
	e.vm.Interrupt(failure(KindMemory, message, limit>>20))
	time.Sleep(heapGrace)
	e.parent.send(frame{Op: opFailed, Error: failure(KindMemory, message, limit>>20)})
}
