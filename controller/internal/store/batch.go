package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// Batch is changes that are stored together or not at all. Each is encoded
// when it is added, so the caller's records may change afterwards.
type Batch struct {
	changes []change
	err     error
}

// change puts a value. If the value is nil it deletes the key, or with prefix
// every key that begins so.
type change struct {
	bucket, key, value []byte
	prefix             bool
}

func put[T any](b *Batch, bucket, key []byte, value T) int {
	data, err := json.Marshal(value)
	b.err = errors.Join(b.err, err)
	b.changes = append(b.changes, change{bucket: bucket, key: key, value: data})
	return len(data)
}

func (b *Batch) drop(bucket, key []byte) {
	b.changes = append(b.changes, change{bucket: bucket, key: key})
}

// dropAll removes every entry that is numbered under an id.
func (b *Batch) dropAll(bucket []byte, id string) {
	b.changes = append(b.changes, change{bucket: bucket, key: prefixOf(id), prefix: true})
}

// Run adds a run's record, without its manifest.
func (b *Batch) Run(run *Run) {
	id := []byte(run.ID)
	put(b, bucketRuns, id, run)
	put(b, bucketRecent, recentKey(run.Summary), run.Summary)
	active := change{bucket: bucketActive, key: id}
	if run.Status == api.Running {
		active.value = []byte{}
	}
	b.changes = append(b.changes, active)
}

func recentKey(run Summary) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(run.Created.UnixNano())), run.ID...)
}

// Manifest adds a run's manifest.
func (b *Batch) Manifest(m *manifest.Manifest) { put(b, bucketManifests, []byte(m.Run), m) }

// Step adds the step that stands at an index in its run.
func (b *Batch) Step(run string, index int, step Step) {
	put(b, bucketSteps, numbered(run, uint64(index)), step)
}

// Line adds a line to a run's log, and drops the one that is then too old.
func (b *Batch) Line(run string, line Line) {
	put(b, bucketLog, numbered(run, line.Seq), line)
	if line.Seq > api.MaxLogLines {
		b.drop(bucketLog, numbered(run, line.Seq-api.MaxLogLines))
	}
}

// ClearProgress removes a run's steps and log, as a new epoch begins.
func (b *Batch) ClearProgress(run string) {
	b.dropAll(bucketSteps, run)
	b.dropAll(bucketLog, run)
}

// ClearJobs removes the records of a run's jobs, which all lists. Their transcripts stay.
func (b *Batch) ClearJobs(run string, all []Job) {
	b.dropAll(bucketJobs, run)
	for _, job := range all {
		b.drop(bucketJobKeys, []byte(job.ID))
	}
}

// Job adds a job's record.
func (b *Batch) Job(job *Job) {
	put(b, bucketJobs, numbered(job.Run, job.Order), job)
	if job.Events == 0 || job.Status.Terminal() { // its key never changes, so the many writes in between leave it out
		b.jobKey(job)
	}
}

func (b *Batch) jobKey(job *Job) {
	b.changes = append(b.changes, change{bucket: bucketJobKeys, key: []byte(job.ID), value: numbered(job.Run, job.Order)})
}

// Task adds what a job was asked.
func (b *Batch) Task(task *Task) { put(b, bucketTasks, []byte(task.Spec.ID), task) }

// Event adds one of a job's events, and returns its stored size.
func (b *Batch) Event(job string, event jobs.Event) int {
	return put(b, bucketEvents, numbered(job, event.Seq), event)
}

// DropEvents removes some of a job's events.
func (b *Batch) DropEvents(job string, numbers []uint64) {
	for _, seq := range numbers {
		b.drop(bucketEvents, numbered(job, seq))
	}
}

// Answer adds the answer to one of a job's questions.
func (b *Batch) Answer(job string, answer jobs.Answer) {
	put(b, bucketAnswers, numbered(job, answer.Question), answer)
}

// DropAnswer removes an answer that the job's journal now holds.
func (b *Batch) DropAnswer(job string, question uint64) {
	b.drop(bucketAnswers, numbered(job, question))
}

func (b *Batch) dropTranscript(job string) {
	b.drop(bucketTasks, []byte(job))
	b.dropAll(bucketEvents, job)
	b.dropAll(bucketAnswers, job)
}

// Forget removes a run, and all that belongs to it and to these jobs of it.
func (b *Batch) Forget(run Summary, all []Job) {
	for _, bucket := range [][]byte{bucketRuns, bucketManifests, bucketActive, bucketReusable, bucketTasks} {
		b.drop(bucket, []byte(run.ID))
	}
	b.drop(bucketRecent, recentKey(run))
	b.ClearProgress(run.ID)
	b.ClearJobs(run.ID, all)
	for _, job := range all {
		b.dropTranscript(job.ID)
	}
}

func apply(tx *bolt.Tx, changes []change) (err error) {
	for _, c := range changes {
		switch bucket := tx.Bucket(c.bucket); {
		case c.prefix:
			err = deleteAll(bucket, c.key)
		case c.value == nil:
			err = bucket.Delete(c.key)
		default:
			err = bucket.Put(c.key, c.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteAll lists the keys first, since a cursor skips entries after a delete.
func deleteAll(bucket *bolt.Bucket, prefix []byte) error {
	var keys [][]byte
	c := bucket.Cursor()
	for key, _ := c.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, _ = c.Next() {
		keys = append(keys, key)
	}
	for _, key := range keys {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
