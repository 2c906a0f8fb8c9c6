package store

import (
	"errors"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/jobs"
)

// migrations[n] takes a store from format n to n+1, in one transaction with
// the new number. Format 0 is an empty file. Entries are only ever added.
var migrations = []func(*bolt.Tx) error{toFormat1, toFormat2}

// NewestFormat is the format that Open leaves a store in.
func NewestFormat() int { return len(migrations) }

func toFormat1(tx *bolt.Tx) error {
	return createBuckets(tx, bucketMeta, bucketRuns, bucketRecent, bucketActive, bucketJobs,
		bucketJobKeys, bucketTasks, bucketEvents, bucketAnswers)
}

func createBuckets(tx *bolt.Tx, names ...[]byte) error {
	for _, name := range names {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return nil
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
