package manager

import "testing"

func isGranted(s *Slot) bool {
	select {
	case <-s.granted:
		return true
	default:
		return false
	}
}

func TestJobsThatWaitForGPUsHoldUpNoOther(t *testing.T) {
	var m Manager
	m.SetLimit(2)
	var waiting []*Slot
	for range MaxAside + 1 {
		waiting = append(waiting, m.EnqueueForGPUs())
	}
	for i, s := range waiting[:MaxAside] {
		if !isGranted(s) || isGranted(waiting[i+1]) {
			t.Fatalf("job %d is not the only one on its way", i)
		}
		s.StandAside()
	}
	last, plain := waiting[MaxAside], []*Slot{m.Enqueue(), m.Enqueue()}
	if isGranted(last) || !isGranted(plain[0]) || !isGranted(plain[1]) {
		t.Fatal("want both slots to go to the jobs that need no GPU")
	}

	waiting[0].report(false) // it has its GPUs, and runs over the limit
	waiting[1].Release()     // it was stopped as it waited, and frees no slot
	plain[0].Release()
	if isGranted(last) {
		t.Fatal("a job was sent off over the limit")
	}
	waiting[0].Release()
	if !isGranted(last) {
		t.Fatal("the free slot was not granted")
	}
	last.Release() // it never reached the computer
	if !isGranted(m.EnqueueForGPUs()) {
		t.Fatal("a job that has ended holds the next one up")
	}
}

func TestAJobThatCannotBeSentYetHoldsUpNoOther(t *testing.T) {
	var m Manager
	m.SetLimit(2)
	first, second := m.EnqueueForGPUs(), m.EnqueueForGPUs()
	first = first.Requeue(func() {
		if !isGranted(second) {
			t.Error("the next job waits with it")
		}
	})
	if isGranted(first) {
		t.Error("two jobs are on their way to the queue for GPUs")
	}
	second.StandAside()
	if !isGranted(first) {
		t.Error("it did not get its place back")
	}
	m.SetLimit(0)
	if !isGranted(m.Occupy().Requeue(func() {})) {
		t.Error("a job whose parent waits for it was queued")
	}
}
