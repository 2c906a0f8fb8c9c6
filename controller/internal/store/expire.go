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
			var b Batch
			b.dropTranscript(job)
			b.drop(bucketTasks, []byte(id)) // the conversation that a follow-up began with
			if err := s.Try(&b); err != nil {
				return err
			}
		}
	}
	return nil
}
