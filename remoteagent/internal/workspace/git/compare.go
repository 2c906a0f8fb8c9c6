package git

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// compareArgs make git print what readEntries reads.
var compareArgs = []string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"}

// Compare lists what differs between two trees. Mode and ID are those in to.
func (g Git) Compare(ctx context.Context, from, to string) ([]Entry, error) {
	fields, err := g.List(ctx, slices.Concat(compareArgs, []string{from, to, "--"})...)
	entries, _ := readEntries(fields)
	return entries, err
}

// CompareEach is Compare for each commit in from and its counterpart in to, with one run of git.
func (g Git) CompareEach(ctx context.Context, from, to []string) ([][]Entry, error) {
	var pairs strings.Builder
	for i := range to {
		pairs.WriteString(to[i] + " " + from[i] + "\n")
	}
	out, err := g.Feed(ctx, pairs.String(), slices.Concat(compareArgs, []string{"--stdin", "--always"})...)
	if err != nil {
		return nil, err
	}
	fields := strings.Split(out, "\x00")
	changes := make([][]Entry, len(to))
	for i, commit := range to {
		if len(fields) == 0 || fields[0] != commit {
			return nil, errors.New("git diff-tree has not compared the commit " + commit)
		}
		changes[i], fields = readEntries(fields[1:])
	}
	return changes, nil
}

// readEntries reads fields up to the first that begins no entry.
func readEntries(fields []string) (entries []Entry, rest []string) {
	for ; len(fields) >= 2 && strings.HasPrefix(fields[0], ":"); fields = fields[2:] {
		if parts := strings.Fields(fields[0]); len(parts) == 5 {
			entries = append(entries, Entry{
				Path: fields[1], Mode: parts[1], ID: parts[3], Status: parts[4], oldMode: parts[0][1:], oldID: parts[2],
			})
		}
	}
	return entries, fields
}
