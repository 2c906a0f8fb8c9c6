package slurm

import (
	"errors"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/transport/internal/remote"
)

// Failure is a command of Slurm's that failed, in its own words. They all exit
// with 1, whether Slurm refuses or is just busy.
type Failure string

func (f Failure) Error() string { return string(f) }

// Mistaken reports whether the options name a cluster that does not exist.
func (f Failure) Mistaken() bool { return strings.Contains(string(f), "known by database") }

// passingWords are what the commands say while slurmctld, slurmdbd or munge is
// overloaded, restarting or out of reach. The first is from our own script.
var passingWords = []string{
	"ended by a signal", "timed out", "unable to contact", "temporarily", "connection refused", "connection reset",
	"connection failure", "zero bytes", "not connected", "unexpected message", "unexpected missing socket", "standby mode",
	"talking to the database", "can't be reached now", "munge", "protocol authentication error", "rate limit", "try again",
	"nodes are busy", "not yet ready",
}

// Passing reports whether err is trouble of the cluster's that goes away by itself.
func Passing(err error) bool {
	if errors.Is(err, remote.ErrNoGreeting) {
		return true
	}
	failure, failed := errors.AsType[Failure](err)
	if !failed && !errors.Is(err, remote.ErrEnded) || failure.Mistaken() {
		return false
	}
	said := strings.ToLower(err.Error())
	return slices.ContainsFunc(passingWords, func(words string) bool { return strings.Contains(said, words) })
}
