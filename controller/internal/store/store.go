// Package store keeps runs, jobs and their events in one bbolt file.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"mvdan.cc/sh/v3/syntax"
)

// The buckets. A numbered key is an id, a slash and a big-endian number.
var (
	bucketMeta      = []byte("meta")      // keyFormat and keyID
	bucketRuns      = []byte("runs")      // run id → Run
	bucketManifests = []byte("manifests") // run id → manifest.Manifest
	bucketRecent    = []byte("recent")    // creation time and run id → Summary
	bucketActive    = []byte("active")    // run id of each running run → nothing
	bucketSteps     = []byte("steps")     // run id, numbered in order → Step
	bucketLog       = []byte("log")       // run id, numbered by Seq → Line
	bucketJobs      = []byte("jobs")      // run id, numbered by Order → Job
	bucketJobKeys   = []byte("jobkeys")   // job id → its key in bucketJobs
	bucketTasks     = []byte("tasks")     // job id → Task
	bucketEvents    = []byte("events")    // job id, numbered by Seq → jobs.Event
	bucketAnswers   = []byte("answers")   // job id, numbered by question → jobs.Answer
	bucketReusable  = []byte("reusable")  // run id → Reusable, at a deputy
	bucketNotices   = []byte("notices")   // notice id → Notice

	keyFormat = []byte("format") // the format's number, in decimal
	keyID     = []byte("id")     // see Store.ID
)

// Store is the controller's memory. It is safe for concurrent use.
type Store struct {
	db *bolt.DB
	id string
	queue
}

// Open opens or creates the store. One that is damaged, or of a newer format,
// is left untouched.
func Open(path string) (*Store, error) {
	// It is checked first without write access, since bbolt may write to a file
	// as it opens it.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := check(path, info.Size()); err != nil {
			return nil, err
		}
	}
	db, err := open(path, bolt.Options{})
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, queue: queue{committing: make(chan struct{}, 1)}}
	err = s.update(migrate)
	if err == nil || errors.Is(err, errCurrent) {
		err = s.view(func(tx *bolt.Tx) error {
			s.id = string(tx.Bucket(bucketMeta).Get(keyID))
			return nil
		})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the state in %s: %w", path, err), db.Close())
	}
	return s, nil
}

// check reads the file's format, and enough of it to tell that it can be used.
func check(path string, size int64) error {
	db, err := open(path, bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return (&Store{db: db}).view(func(tx *bolt.Tx) error {
		if tx.Size() > size {
			return damaged(path, fmt.Sprintf("it is cut short, at %d of %d bytes", size, tx.Size()))
		}
		if _, err := format(tx); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

func open(path string, options bolt.Options) (db *bolt.DB, err error) {
	defer contain(path, &err)()
	options.Timeout, options.FreelistType = 10*time.Second, bolt.FreelistMapType
	db, err = bolt.Open(path, 0o600, &options)
	_, system := errors.AsType[*os.PathError](err)
	switch {
	case err == nil:
		return db, nil
	case options.ReadOnly && !system && !errors.Is(err, bolterrors.ErrTimeout):
		return nil, damaged(path, err.Error())
	}
	return nil, fmt.Errorf("cannot open the state in %s: %w", path, err)
}

func damaged(path, how string) error {
	word, _ := syntax.Quote(path, syntax.LangBash) // only a NUL could fail, and no path has one
	return fmt.Errorf("%s is damaged (%s), and has been left as it is: put back a copy from a backup, or start with no runs by "+
		"`packetflow controller stop; mv %s %[3]s.damaged`; your computers, your settings and the work on each computer are kept elsewhere",
		path, how, word)
}

// contain makes an error of what bbolt does with a damaged file: it panics, or
// reads past the file's end. Defer the function that it returns.
func contain(path string, err *error) func() {
	before := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(before)
		if fault := recover(); fault != nil {
			*err = damaged(path, fmt.Sprintf("%.100v", fault))
		}
	}
}

func (s *Store) view(read func(*bolt.Tx) error) (err error) {
	defer contain(s.db.Path(), &err)()
	return s.db.View(read)
}

func (s *Store) update(write func(*bolt.Tx) error) (err error) {
	defer contain(s.db.Path(), &err)()
	return s.db.Update(write)
}

// ID tells this store from that of any other controller.
func (s *Store) ID() string { return s.id }

// Close writes what is still queued, if it can, and closes the file.
func (s *Store) Close() error {
	err := s.Try(&Batch{})
	s.stopTimer()
	return errors.Join(err, s.db.Close())
}

func numbered(id string, n uint64) []byte {
	return binary.BigEndian.AppendUint64(prefixOf(id), n)
}

func prefixOf(id string) []byte { return []byte(id + "/") }
