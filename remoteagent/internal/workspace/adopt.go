package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// adoption records which history a cache no longer has to read from the computer's clone.
type adoption struct {
	// Whole are commits whose history the cache holds by itself, the latest first.
	Whole []string `json:"whole,omitempty"`
}

// maxWhole bounds an adoption. A commit that drops out is only walked again.
const maxWhole = 32

// adopt makes a snapshot's objects the cache's own. The clone that lent them
// is the user's, to collect, move or delete while a run's work rests on them.
//
// The first time it hard-links all of the clone's objects, which takes no room
// and hardly any time. Later, and across file systems, it copies what is missing.
func (m *Manager) adopt(ctx context.Context, cache string, s jobs.Snapshot) error {
	lender := borrowed(cache)
	if lender == "" {
		return nil
	}
	unlock, err := m.lock(ctx, cache)
	if err != nil {
		return err
	}
	defer unlock()
	tips := []string{s.Work, s.Index}
	for _, ref := range s.Refs {
		tips = append(tips, ref.Commit)
	}
	path := filepath.Join(cache, "adopted.json")
	done, _ := load[adoption](path) // without it the work is only done again
	linked := done == nil && linkObjects(lender, filepath.Join(cache, "objects"))
	if done == nil {
		done = &adoption{}
	}
	tips = without(sorted(tips), done.Whole)
	if len(tips) == 0 {
		return nil
	}
	if !linked {
		if err := m.copyObjects(ctx, cache, tips, done.Whole, s.Shallow); err != nil {
			return err
		}
	}
	if len(s.Shallow) == 0 {
		done.Whole = append(tips, done.Whole...)
	}
	done.Whole = done.Whole[:min(len(done.Whole), maxWhole)]
	return store(path, done)
}

// linkObjects reports whether to now has every object that from has.
func linkObjects(from, to string) bool {
	if borrowed(filepath.Dir(from)) != "" { // some of them are in a third place
		return false
	}
	// Git packs an object before it deletes the loose one, and an index makes a
	// pack visible. In this order a collection under way fails a link, or does no harm.
	for _, pattern := range []string{"[0-9a-f][0-9a-f]/[0-9a-f]*", "pack/*.pack", "pack/*.idx"} {
		names, _ := fs.Glob(os.DirFS(from), pattern)
		for _, name := range names {
			err := os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777)
			if err == nil {
				err = os.Link(filepath.Join(from, name), filepath.Join(to, name))
			}
			if err != nil && !os.IsExist(err) {
				return false
			}
		}
	}
	return exists(from)
}

// copyObjects packs into the cache all that tips need and that is in none of its packs.
func (m *Manager) copyObjects(ctx context.Context, cache string, tips, whole, shallow []string) error {
	packs := filepath.Join(cache, "objects", "pack")
	indexes, _ := fs.Glob(os.DirFS(packs), "*.idx")
	for _, index := range indexes {
		if err := os.WriteFile(filepath.Join(packs, strings.TrimSuffix(index, ".idx")+".keep"), nil, 0o666); err != nil {
			return err
		}
	}
	revisions := slices.Concat(mapNames(shallow, func(id string) string { return "--shallow " + id }), tips, []string{"--not"}, whole)
	_, err := git.Store(m.env(), cache).Config("pack.useBitmaps=false").Feed(ctx, strings.Join(revisions, "\n")+"\n",
		"pack-objects", "--revs", "--honor-pack-keep", "--non-empty", "--window=0", "--delta-base-offset", "--quiet",
		filepath.Join(packs, "pack"))
	return err
}
