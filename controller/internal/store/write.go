package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Batch is changes that are stored together or not at all. Each is encoded
// when it is added, so the caller's records may change afterwards.
type Batch struct {
	changes []change
	err     error
}

// change puts a value, or deletes the key if the value is nil.
type change struct{ bucket, key, value []byte }

func put[T any](b *Batch, bucket, key []byte, value T) int {
	data, err := json.Marshal(value)
	b.err = errors.Join(b.err, err)
	b.changes = append(b.changes, change{bucket, key, data})
	return len(data)
}

// Add adds the changes of another batch.
func (b *Batch) Add(other *Batch) {
	b.changes, b.err = append(b.changes, other.changes...), errors.Join(b.err, other.err)
}

// Run adds a run's record.
func (b *Batch) Run(run *Run) {
	id := []byte(run.ID)
	put(b, bucketRuns, id, run)
	put(b, bucketRecent, recentKey(run.RunSummary), run.RunSummary)
	active := change{bucket: bucketActive, key: id}
	if run.Status == api.Running {
		active.value = []byte{}
	}
	b.changes = append(b.changes, active)
}

func recentKey(run api.RunSummary) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(run.Created.UnixNano())), run.ID...)
}

// Job adds a job's record.
func (b *Batch) Job(job *Job) {
	key := numbered(job.Run, job.Order)
	put(b, bucketJobs, key, job)
	if job.Events == 0 || job.Status.Terminal() {
		b.changes = append(b.changes, change{bucketJobKeys, []byte(job.ID), key})
	}
}

// Task adds what a job was asked.
func (b *Batch) Task(task *Task) { put(b, bucketTasks, []byte(task.Spec.ID), task) }

// Event adds one of a job's events, and returns its stored size.
func (b *Batch) Event(job string, event jobs.Event) int {
	return put(b, bucketEvents, numbered(job, event.Seq), event)
}

// Answer adds the answer to one of a job's questions.
func (b *Batch) Answer(job string, answer jobs.Answer) {
	put(b, bucketAnswers, numbered(job, answer.Question), answer)
}

// DropAnswer removes an answer that the job's journal now holds.
func (b *Batch) DropAnswer(job string, question uint64) {
	b.changes = append(b.changes, change{bucket: bucketAnswers, key: numbered(job, question)})
}

// group is the batches that share one transaction, and so one sync.
type group struct {
	changes []change
	done    bool
	err     error
}

// Write queues a batch behind all earlier ones, without blocking. The caller
// must call wait, which returns once the batch is on disk. Batches that queue
// up during one commit share the next, while a lone one waits for nothing.
func (s *Store) Write(b *Batch) (wait func() error) {
	if b.err != nil {
		return func() error { return b.err }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = &group{}
	}
	g := s.next
	g.changes = append(g.changes, b.changes...)
	return func() error { return s.commit(g) }
}

func (s *Store) commit(g *group) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if g.done {
		return g.err
	}
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()

	g.done = true
	if err := s.db.Update(func(tx *bolt.Tx) error { return apply(tx, g.changes) }); err != nil {
		g.err = fmt.Errorf("cannot save the state in %s: %w", s.db.Path(), err)
	}
	return g.err
}

func apply(tx *bolt.Tx, changes []change) (err error) {
	for _, c := range changes {
		if c.value == nil {
			err = tx.Bucket(c.bucket).Delete(c.key)
		} else {
			err = tx.Bucket(c.bucket).Put(c.key, c.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
