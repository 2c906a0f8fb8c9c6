// Package steppath reads the call path of a TOML step's job, for the controller and its clients alike.
//
// Such a path is STEP#ATTEMPT, then "/verify" or "/baseline" for a check, then
// [ITEM] in a fan-out, as in "main/train#2/verify[3]". A baseline's attempt is 0.
package steppath

import (
	"strconv"
	"strings"
)

// Slot is the same for all attempts at one job of a step, and for no other job.
func Slot(path string) string {
	step, _, rest := split(path)
	return step + "#" + rest
}

// Item is the job's place in fan_out. It reports false for a job of no fan-out.
func Item(path string) (index int, ok bool) {
	_, _, rest := split(path)
	_, item, _ := strings.Cut(strings.TrimSuffix(rest, "]"), "[")
	index, err := strconv.Atoi(item)
	return index, err == nil
}

// IsBaseline reports whether the job is a step's check before any work.
func IsBaseline(path string) bool {
	_, attempt, _ := split(path)
	return attempt == "0"
}

// split parts a path at its last #, since a step's name may have one too.
func split(path string) (step, attempt, rest string) {
	at := strings.LastIndex(path, "#") + 1
	rest = strings.TrimLeft(path[at:], "0123456789")
	return path[:max(at-1, 0)], path[at : len(path)-len(rest)], rest
}
