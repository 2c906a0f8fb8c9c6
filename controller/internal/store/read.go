package store

import (
	"bytes"
	"encoding/json"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
)

// get reads one record. A missing one gives jobs.CodeNotFound.
func get[T any](s *Store, bucket, key []byte) (value T, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		data := tx.Bucket(bucket).Get(key)
		if data == nil {
			return jobs.Errorf(jobs.CodeNotFound, "%q is not among the stored %s", key, bucket)
		}
		return decode(s, data, &value)
	})
	return value, err
}

// decode reads a stored record. Only this package writes them, so one that it cannot read is damaged.
func decode[T any](s *Store, data []byte, record *T) error {
	if err := json.Unmarshal(data, record); err != nil {
		return damaged(s.db.Path(), err.Error())
	}
	return nil
}

// Run returns a run's record, with its manifest.
func (s *Store) Run(id string) (Run, error) {
	run, err := get[Run](s, bucketRuns, []byte(id))
	if err == nil {
		run.Manifest, err = get[manifest.Manifest](s, bucketManifests, []byte(id))
	}
	return run, err
}

// Task returns what a job was asked.
func (s *Store) Task(job string) (Task, error) { return get[Task](s, bucketTasks, []byte(job)) }

// Answer returns the stored answer to a question that is still open.
func (s *Store) Answer(job string, question uint64) (jobs.Answer, error) {
	return get[jobs.Answer](s, bucketAnswers, numbered(job, question))
}

// scan passes visit the entries with a prefix, from a key on, while it
// reports true. The bytes are valid only during the call.
func (s *Store) scan(bucket, prefix, from []byte, visit func(key, value []byte) (bool, error)) error {
	return s.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucket).Cursor()
		for k, v := c.Seek(from); k != nil && bytes.HasPrefix(k, prefix); k, v = c.Next() {
			if more, err := visit(k, v); err != nil || !more {
				return err
			}
		}
		return nil
	})
}

// list reads the records that are numbered under an id, in order.
func list[T any](s *Store, bucket []byte, id string) (all []T, err error) {
	err = s.scan(bucket, prefixOf(id), prefixOf(id), func(_, value []byte) (bool, error) {
		all = append(all, *new(T))
		return true, decode(s, value, &all[len(all)-1])
	})
	return all, err
}

// Jobs returns a run's jobs in order.
func (s *Store) Jobs(run string) ([]Job, error) { return list[Job](s, bucketJobs, run) }

// Steps returns a run's steps in order.
func (s *Store) Steps(run string) ([]Step, error) { return list[Step](s, bucketSteps, run) }

// Log returns a run's log, oldest line first.
func (s *Store) Log(run string) ([]Line, error) { return list[Line](s, bucketLog, run) }

// pageBytes bounds a page of events, so that no transaction is held for long.
const pageBytes = 512 << 10

// Events returns the next page of a job's events; it is empty at the end.
func (s *Store) Events(job string, after uint64) (page []jobs.Event, err error) {
	size := 0
	err = s.scan(bucketEvents, prefixOf(job), numbered(job, after+1), func(_, value []byte) (bool, error) {
		page = append(page, jobs.Event{})
		size += len(value)
		return size < pageBytes, decode(s, value, &page[len(page)-1])
	})
	return page, err
}

// EachEvent passes visit all of a job's events, in order.
func (s *Store) EachEvent(job string, visit func(jobs.Event)) error {
	for after := uint64(0); ; {
		page, err := s.Events(job, after)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, e := range page {
			visit(e)
			after = e.Seq
		}
	}
}

// Active returns the ids of the runs that were running when last stored.
func (s *Store) Active() (ids []string, err error) {
	err = s.scan(bucketActive, nil, nil, func(key, _ []byte) (bool, error) {
		ids = append(ids, string(key))
		return true, nil
	})
	return ids, err
}

// Recent returns the newest runs that keep accepts, up to limit unless that
// is zero. A project, if given, narrows them to those started from it.
func (s *Store) Recent(project string, limit int, keep func(Summary) bool) ([]Summary, error) {
	// Other projects' runs are passed over without decoding them.
	mark, err := json.Marshal(project)
	if err != nil {
		return nil, err
	}
	runs := []Summary{}
	err = s.view(func(tx *bolt.Tx) error {
		c := tx.Bucket(bucketRecent).Cursor()
		for k, v := c.Last(); k != nil && (limit == 0 || len(runs) < limit); k, v = c.Prev() {
			if project != "" && !bytes.Contains(v, mark) {
				continue
			}
			var run Summary
			if err := decode(s, v, &run); err != nil {
				return err
			}
			if (project == "" || run.Project == project) && keep(run) {
				runs = append(runs, run)
			}
		}
		return nil
	})
	return runs, err
}

// MatchRuns returns the first few run ids with this prefix.
func (s *Store) MatchRuns(prefix string) (ids []string, err error) {
	err = s.scan(bucketRuns, []byte(prefix), []byte(prefix), func(key, _ []byte) (bool, error) {
		ids = append(ids, string(key))
		return len(ids) < maxMatches, nil
	})
	return ids, err
}

// MatchJobs returns the first few job ids with this prefix, each with its run.
func (s *Store) MatchJobs(prefix string) (map[string]string, error) {
	runs := map[string]string{}
	err := s.scan(bucketJobKeys, []byte(prefix), []byte(prefix), func(key, value []byte) (bool, error) {
		runs[string(key)], _, _ = strings.Cut(string(value), "/")
		return len(runs) < maxMatches, nil
	})
	return runs, err
}

const maxMatches = 5

// Job returns one job's record.
func (s *Store) Job(id string) (Job, error) {
	key := []byte(id)
	err := s.view(func(tx *bolt.Tx) error {
		if stored := tx.Bucket(bucketJobKeys).Get(key); stored != nil {
			key = bytes.Clone(stored)
		}
		return nil
	})
	if err != nil {
		return Job{}, err
	}
	return get[Job](s, bucketJobs, key)
}
