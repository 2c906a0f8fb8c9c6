package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

// sharedFile has two lines for each writer. Git merges edits that have a line between them.
const sharedFile = "shared.txt"

// scaleWriters runs commands that each edit one line, and then tests their merge. Half of
// them have a file to themselves. The others all edit one file, so git has to merge each.
func scaleWriters(l *lab) {
	files := max(l.units(2000), 20)
	writers := l.units(40)
	dir := l.repository("writers", files-1)
	var lines strings.Builder
	for i := range 20 * writers {
		fmt.Fprintf(&lines, "shared line %d\n", i)
	}
	write(filepath.Join(dir, sharedFile), lines.String())
	l.exec(dir, "git", "add", sharedFile)
	l.exec(dir, "git", "commit", "--quiet", "--message=Share")

	// These are of the larger size, which comes last.
	var made, merged time.Duration
	var disk int64
	l.scale(fmt.Sprintf("writers in %s files, merged and tested", count(files)), writers, 1, func(n int) func() sample {
		path := l.define("writers.toml", writersWorkflow(n))
		return func() sample {
			before := diskUsed(l.box.Home)
			cost, run := l.workflows(dir, outcome{jobs: n + 1}, "run", "--computer", nearCopy, "--sync", path)
			expect(len(run.ChangeJobs) == n, "the run's change holds %d jobs, and not %d", len(run.ChangeJobs), n)
			made, merged = stages(run.Jobs)
			disk = diskUsed(l.box.Home) - before
			l.exec(dir, l.binary, "workflows", "prune", "--computer", nearCopy, "--yes", "--force", run.ID)
			return cost
		}
	})
	l.report(fmt.Sprintf("Merging those %s changes", count(10*writers)), "a tenth of making them",
		fmt.Sprintf("%.3f ×: %s of %s", float64(merged)/float64(made), duration(merged), duration(made)), 10*merged < made)
	l.note("↳ disk on the computer, until `prune`", fmt.Sprintf("%s, %s a writer", size(disk), size(disk/int64(10*writers))))
}

// writersWorkflow has n writers, and a test that counts their edits in the merge.
func writersWorkflow(n int) string {
	var items []string
	for i := range n {
		if i%2 == 0 {
			items = append(items, fmt.Sprintf("'%s 1'", fileName(i)))
		} else {
			items = append(items, fmt.Sprintf("'%s %d'", sharedFile, 2*i))
		}
	}
	return toml(
		"allow_write = true\nindependent = true\nmode = 'parallel'\nfan_out = ["+strings.Join(items, ",")+"]\n"+
			shellStep(`item={{.item}}; sed -i "${item#* }s/^/edited /" "${item% *}"`),
		"from = 'step0'\n"+shellStep(fmt.Sprintf(`test "$(git grep '^edited ' | wc -l)" = %d`, n)),
	)
}

// stages times the writers, from the first start to the last end, and from there to the test's start.
func stages(all []api.Job) (making, merging time.Duration) {
	var first, last, test time.Time
	for _, job := range all {
		if job.Step != "step0" {
			test = job.Started
			continue
		}
		if first.IsZero() || job.Started.Before(first) {
			first = job.Started
		}
		if job.Ended.After(last) {
			last = job.Ended
		}
	}
	return last.Sub(first), test.Sub(last)
}

// diskUsed adds up the blocks of all that is in dir.
func diskUsed(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // the agent has just removed it
		}
		if info, err := entry.Info(); err == nil {
			bytes += 512 * info.Sys().(*syscall.Stat_t).Blocks
		}
		return nil
	})
	return bytes
}
