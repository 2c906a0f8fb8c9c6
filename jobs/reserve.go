package jobs

import (
	"context"
	"time"
)

// ReservationLife is how long a reservation lasts unless it is made again. It
// frees the runs of a controller that has gone for good.
const ReservationLife = 30 * 24 * time.Hour

// Reservation tells a computer that a run is not over. Several controllers may
// share the computer, and none of them can prune what a reserved run needs.
type Reservation struct {
	Run string `json:"run"`
	// Owner identifies the controller that drives the run.
	Owner string `json:"owner"`
	// Epoch counts the run's resumes, so that a late call cannot undo a later one.
	Epoch int `json:"epoch"`
	// Reuses is an earlier run whose work this one needs too.
	Reuses string `json:"reuses,omitempty"`
}

// Reserver keeps a computer's reservations. Every call is safe to repeat.
type Reserver interface {
	// Reserve makes or renews a run's reservation.
	Reserve(ctx context.Context, r Reservation) error
	// Unreserve ends a run's reservation, unless that is of a later epoch.
	Unreserve(ctx context.Context, r Reservation) error
	// Reservations lists those that are in force.
	Reservations(ctx context.Context) ([]Reservation, error)
}
