package workspace

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// cover is the first line of a pack that carries a change. It tells Merge
// what only the computer knows.
type cover struct {
	// Base and Commit are the change in this pack. They differ from the run's
	// own commits if the receiver lacked its base.
	Base   string `json:"base"`
	Commit string `json:"commit"`
	// Some names a few of the changed files, in case the pack cannot be stored.
	Some string `json:"some"`
	// Filtered are the changed files that went through a git filter there.
	Filtered names `json:"filtered,omitempty"`
	// Unfiltered names the filters whose files a sync sent as the user saw them.
	Unfiltered []string `json:"unfiltered,omitempty"`
	// Stored are the changed files that it sent as git stores them all the same.
	Stored names `json:"stored,omitempty"`
	// VerbatimBase is set if any file of the base therefore differs from what git would store.
	VerbatimBase bool `json:"verbatim_base,omitempty"`
}

const (
	coverMark         = "CHANGE "
	maxCover          = 32 << 20
	transplantMessage = "The files of a packetflow job's change, as the job found them"
)

func (c cover) write(w io.Writer) error {
	data, err := json.Marshal(c)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%d\n%s", coverMark, len(data), data)
	}
	return err
}

// readCover returns nil for a pack that has none.
func readCover(in *bufio.Reader) (*cover, error) {
	if next, _ := in.Peek(len(coverMark)); string(next) != coverMark {
		return nil, nil
	}
	var size int64
	var c cover
	line, err := in.ReadSlice('\n')
	if err == nil {
		_, err = fmt.Sscanf(string(line), coverMark+"%d\n", &size)
	}
	if err == nil {
		err = json.NewDecoder(io.LimitReader(in, min(size, maxCover))).Decode(&c)
	}
	if err != nil {
		return nil, fmt.Errorf("the description of the change is damaged: %w", err)
	}
	return &c, git.CheckIDs(c.Base, c.Commit)
}

// coverChange describes base..commit for a receiver that has the commits in
// have. If those lack base, it makes the change again on the first of them,
// so that nothing else of this computer's has to travel.
func (m *Manager) coverChange(ctx context.Context, repo git.Repo, dir, base, commit string, have []string) (cover, error) {
	c := cover{Base: base, Commit: commit}
	change, err := repo.Compare(ctx, base, commit)
	if err != nil {
		return c, err
	}
	c.Some = someFiles(paths(change))
	if t := m.treeAt(repo.Top); t != nil {
		stored := setOf(mapNames(t.Filters.Stored, unquoteName))
		c.Stored = slices.DeleteFunc(paths(change), func(path string) bool { return !stored[path] })
		c.Unfiltered = t.Filters.Names
		c.VerbatimBase = len(t.Filters.Verbatim) > 0
	}
	if err := c.noteFilters(ctx, repo, dir, change); err != nil {
		return c, err
	}
	if slices.Contains(have, base) || slices.Contains(have, commit) {
		return c, nil
	}
	onto := ""
	if len(have) > 0 {
		onto = have[0]
	}
	c.Base, c.Commit, err = transplant(ctx, repo, dir, onto, commit, before(change), change)
	return c, err
}

func (c *cover) noteFilters(ctx context.Context, repo git.Repo, dir string, change []git.Entry) error {
	settings, err := repo.Settings(ctx)
	if err != nil || len(settings.Filters()) == 0 {
		return err
	}
	// The attributes that count are the job's, and not those in the root today.
	job, err := repo.Holding(ctx, dir, nil)
	if err == nil {
		job, err = job.Aside(dir)
	}
	if err == nil {
		err = job.Run(ctx, "read-tree", c.Commit)
	}
	if err != nil {
		return err
	}
	attributes, err := job.Attributes(ctx, paths(change), "filter")
	for _, entry := range change {
		if settings.HasFilter(attributes[entry.Path]["filter"]) {
			c.Filtered = append(c.Filtered, entry.Path)
		}
	}
	return err
}
