package store

import (
	"bytes"
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

// Expire removes the transcripts of runs that ended before a time. The runs,
// their jobs and their results stay, so each can still be shown and resumed.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	// Only jobs that still have events are looked at, one seek each.
	var job string
	expired := map[string]bool{}
	for from := []byte{}; ctx.Err() == nil; from = []byte(job + "0") { // "0" sorts just after "/"
		job = ""
		err := s.scan(bucketEvents, nil, from, func(key, _ []byte) (bool, error) {
			job = string(key[:bytes.IndexByte(key, '/')])
			return false, nil
		})
		if err != nil || job == "" {
			return err
		}
		runs, err := s.MatchJobs(job)
		if err != nil {
			return err
		}
		id := runs[job]
		if _, known := expired[id]; !known {
			run, err := s.Run(id)
			if err != nil {
				return err
			}
			expired[id] = run.Status != api.Running && run.Ended.Before(before)
		}
		if expired[id] {
			if err := s.dropTranscript(job); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) dropTranscript(job string) error {
	b := Batch{changes: []change{{bucket: bucketTasks, key: []byte(job)}}}
	for _, bucket := range [][]byte{bucketEvents, bucketAnswers} {
		err := s.scan(bucket, prefixOf(job), prefixOf(job), func(key, _ []byte) (bool, error) {
			b.changes = append(b.changes, change{bucket: bucket, key: bytes.Clone(key)})
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	return s.Write(&b)()
}

// Forget removes a run and all that belongs to it.
func (s *Store) Forget(run api.RunSummary) error {
	all, err := s.Jobs(run.ID)
	if err != nil {
		return err
	}
	id := []byte(run.ID)
	b := Batch{changes: []change{{bucket: bucketRuns, key: id}, {bucket: bucketActive, key: id}, {bucket: bucketRecent, key: recentKey(run)}}}
	for _, job := range all {
		if err := s.dropTranscript(job.ID); err != nil {
			return err
		}
		b.changes = append(b.changes, change{bucket: bucketJobs, key: numbered(run.ID, job.Order)}, change{bucket: bucketJobKeys, key: []byte(job.ID)})
	}
	return s.Write(&b)()
}
