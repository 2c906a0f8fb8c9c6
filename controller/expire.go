package controller

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// Expiry comes a while after the start, which is a hot path, and then daily.
const firstExpiry, laterExpiry = 10 * time.Second, 24 * time.Hour

// keepExpiring removes old transcripts and inline scripts until ctx ends.
func keepExpiring(ctx context.Context, home string, db *store.Store) {
	for wait := firstExpiry; ; wait = laterExpiry {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		cfg, err := config.Load(home)
		if err == nil && cfg.Limits.TranscriptDays > 0 {
			err = expire(ctx, home, db, time.Now().AddDate(0, 0, -cfg.Limits.TranscriptDays))
		}
		if err != nil {
			log.Printf("expiring transcripts and scripts: %v", err)
		}
	}
}

func expire(ctx context.Context, home string, db *store.Store, before time.Time) error {
	needed := func() ([]string, error) { return definitionsInUse(db, before) }
	return errors.Join(db.Expire(ctx, before), lookup.ExpireInline(home, before, needed))
}

// definitionsInUse are the files of the runs that are running or paused, or have ended since a time.
func definitionsInUse(db *store.Store, since time.Time) (paths []string, _ error) {
	runs, err := db.Recent("", 0, func(run store.Summary) bool {
		return run.Status == api.Running || run.Status == api.Paused || !run.Ended.Before(since)
	})
	if err != nil {
		return nil, err
	}
	for _, summary := range runs {
		run, err := db.Run(summary.ID)
		if err != nil {
			return nil, err
		}
		paths = append(paths, run.Manifest.Definition.Path)
	}
	return paths, nil
}
