// Package store keeps runs, jobs and their events in one bbolt file.
package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/jobs"
)

// The buckets. A numbered key is an id, a slash and a big-endian number.
var (
	bucketMeta    = []byte("meta")    // "format" → the format's number, in decimal
	bucketRuns    = []byte("runs")    // run id → Run
	bucketRecent  = []byte("recent")  // creation time and run id → api.RunSummary
	bucketActive  = []byte("active")  // run id of each running run → nothing
	bucketJobs    = []byte("jobs")    // run id, numbered by Order → Job
	bucketJobKeys = []byte("jobkeys") // job id → its key in bucketJobs
	bucketTasks   = []byte("tasks")   // job id → Task
	bucketEvents  = []byte("events")  // job id, numbered by Seq → jobs.Event
	bucketAnswers = []byte("answers") // job id, numbered by question → jobs.Answer

	keyFormat = []byte("format")
)

// migrations[n] takes a store from format n to n+1, in one transaction with
// the new number. Format 0 is an empty file. Entries are only ever added.
var migrations = []func(*bolt.Tx) error{
	func(tx *bolt.Tx) error {
		for _, name := range [][]byte{
			bucketMeta, bucketRuns, bucketRecent, bucketActive, bucketJobs,
			bucketJobKeys, bucketTasks, bucketEvents, bucketAnswers,
		} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return nil
	},
}

// Store is the controller's memory. It is safe for concurrent use.
type Store struct {
	db *bolt.DB

	mu sync.Mutex
	// next collects writes while the previous group is being committed.
	next       *group
	committing sync.Mutex
}

// Open opens or creates the store. One of a newer format is left untouched.
func Open(path string) (*Store, error) {
	// The format is read first without write access, since bbolt may write to
	// a file as it opens it.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		db, err := open(path, true)
		if err != nil {
			return nil, err
		}
		err = db.View(func(tx *bolt.Tx) error {
			_, err := format(tx)
			return err
		})
		if err := errors.Join(err, db.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	db, err := open(path, false)
	if err != nil {
		return nil, err
	}
	if err := db.Update(migrate); err != nil && !errors.Is(err, errCurrent) {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return &Store{db: db}, nil
}

func open(path string, readOnly bool) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 10 * time.Second, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType})
	if err != nil {
		return nil, fmt.Errorf("cannot open the state in %s: %w", path, err)
	}
	return db, nil
}

func format(tx *bolt.Tx) (int, error) {
	meta := tx.Bucket(bucketMeta)
	if meta == nil {
		return 0, nil
	}
	have, err := strconv.Atoi(string(meta.Get(keyFormat)))
	if err != nil || have < 0 || have > len(migrations) {
		return 0, jobs.Errorf(jobs.CodeFailed, "the state has format %s, and this packetflow reads up to %d: upgrade packetflow",
			meta.Get(keyFormat), len(migrations))
	}
	return have, nil
}

// errCurrent rolls back a migration with nothing to do, which saves a sync and
// lets a store on a full disk open.
var errCurrent = errors.New("the format is current")

func migrate(tx *bolt.Tx) error {
	have, err := format(tx)
	if err != nil {
		return err
	}
	if have == len(migrations) {
		return errCurrent
	}
	for _, step := range migrations[have:] {
		if err := step(tx); err != nil {
			return err
		}
	}
	return tx.Bucket(bucketMeta).Put(keyFormat, []byte(strconv.Itoa(len(migrations))))
}

// Close closes the file.
func (s *Store) Close() error { return s.db.Close() }

func numbered(id string, n uint64) []byte {
	return binary.BigEndian.AppendUint64(prefixOf(id), n)
}

func prefixOf(id string) []byte { return []byte(id + "/") }

// get reads one record. A missing one gives jobs.CodeNotFound.
func get[T any](s *Store, bucket, key []byte) (value T, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		data := tx.Bucket(bucket).Get(key)
		if data == nil {
			return jobs.Errorf(jobs.CodeNotFound, "%q is not among the stored %s", key, bucket)
		}
		return json.Unmarshal(data, &value)
	})
	return value, err
}
