package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

var _ jobs.Reserver = (*Manager)(nil)

// Reservations are files, so that the agents of all builds see the same ones.
func (m *Manager) reservedDir() string { return filepath.Join(m.state, "reserved") }

// Reserve implements jobs.Reserver.
func (m *Manager) Reserve(ctx context.Context, r jobs.Reservation) error {
	return m.changeReservation(ctx, r, func(path string) error { return store(path, r) })
}

// Unreserve implements jobs.Reserver.
func (m *Manager) Unreserve(ctx context.Context, r jobs.Reservation) error {
	return m.changeReservation(ctx, r, os.RemoveAll)
}

// changeReservation calls change with the run's file, unless a later epoch has written that.
func (m *Manager) changeReservation(ctx context.Context, r jobs.Reservation, change func(path string) error) error {
	path := filepath.Join(m.reservedDir(), safeName(r.Run)+".json")
	unlock, err := m.lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	current, _ := load[jobs.Reservation](path) // a damaged one is replaced
	if current != nil && current.Owner == r.Owner && current.Epoch > r.Epoch {
		return nil
	}
	return change(path)
}

// Reservations implements jobs.Reserver, and removes those that have expired.
func (m *Manager) Reservations(context.Context) (all []jobs.Reservation, _ error) {
	entries, err := os.ReadDir(m.reservedDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(m.reservedDir(), entry.Name())
		run, whole := strings.CutSuffix(entry.Name(), ".json")
		info, err := entry.Info()
		if err != nil || !whole {
			continue
		}
		if time.Since(info.ModTime()) > jobs.ReservationLife {
			_ = os.Remove(path) // it has no force either way
			continue
		}
		switch r, err := load[jobs.Reservation](path); {
		case err != nil:
			all = append(all, jobs.Reservation{Run: run}) // a power cut emptied it, and its name still tells the run
		case r != nil:
			all = append(all, *r)
		}
	}
	return all, nil
}

// reserved reports whether some controller needs the run of this folder name.
// If that cannot be told, it does.
func (m *Manager) reserved(ctx context.Context, name string) bool {
	all, err := m.Reservations(ctx)
	return err != nil || slices.ContainsFunc(all, func(r jobs.Reservation) bool {
		return safeName(r.Run) == name || safeName(r.Reuses) == name
	})
}
