package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A roll is a folder with a file for each running command, which names its
// first process. It finds what a mark cannot: a program that has cleared its
// environment, and on macOS the system's programs, whose environment cannot be read.
const listingPrefix = "command-"

// listing is the file of the command with this mark, or "" without a roll.
func listing(roll, mark string) string {
	if roll == "" {
		return ""
	}
	return filepath.Join(roll, listingPrefix+filepath.Base(mark))
}

// enroll lists a command until strike is called.
func enroll(listing string, leader int) (strike func()) {
	if listing == "" {
		return func() {}
	}
	_ = os.WriteFile(listing, fmt.Appendln(nil, leader, Birth(leader)), 0o600) // the mark still finds most
	return func() { _ = os.Remove(listing) }
}

// SweepRoll ends the commands that a dead supervisor has left on a roll.
func SweepRoll(roll string) {
	entries, _ := os.ReadDir(roll)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), listingPrefix) {
			sweepListed(filepath.Join(roll, entry.Name()))
		}
	}
}

// sweepListed ends a command's session and its descendants. It does so only
// while the first process lives, since its number may be another's by now.
func sweepListed(listing string) {
	text, _ := os.ReadFile(listing)
	var leader int
	var birth string
	if _, err := fmt.Sscan(string(text), &leader, &birth); err == nil && Birth(leader) == birth {
		end(0, nil, func(e entry) bool { return inSession(e.pid, leader) })
	}
}

func inSession(pid, leader int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session == leader
}
