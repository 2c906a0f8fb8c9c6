package present

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

// HasOutputs reports whether some job of a run is known to have left files.
func HasOutputs(run api.Run) bool {
	return slices.ContainsFunc(run.Jobs, func(job api.Job) bool { return job.OutputCount > 0 })
}

// FileName keeps a name from the computer on one line, with nothing of it hidden.
func FileName(name string) string { return strings.ReplaceAll(Visible(name), "\n", "^J") }

// FetchBar is one line that says how far a fetch is, after it has run for so long.
func FetchBar(s Style, p api.FetchProgress, elapsed time.Duration) string {
	const cells = 20
	// A file counts for some bytes more, so that many empty ones move the bar too.
	const perFile = 1 << 10
	share := float64(p.Bytes+int64(p.Files)*perFile) / float64(max(p.TotalBytes+int64(p.TotalFiles)*perFile, 1))
	share = min(max(share, 0), 1)
	filled := int(share * cells)
	line := fmt.Sprintf("%s%s %3d%%  %s of %s, %d of %s",
		s.Accent(strings.Repeat("█", filled)), s.Faint(strings.Repeat("░", cells-filled)), int(share*100),
		Bytes(p.Bytes), Bytes(p.TotalBytes), p.Files, Count(p.TotalFiles, "file"))
	if elapsed >= time.Second && p.Bytes > 0 && share > 0 {
		left := time.Duration(min(elapsed.Seconds()*(1-share)/share, 1e9)) * time.Second
		line += s.Faint(fmt.Sprintf(", %s/s, %s left", Bytes(int64(float64(p.Bytes)/elapsed.Seconds())), Duration(left+time.Second)))
	}
	return line
}

// FetchSummary says what a fetch has brought, and where it lies.
func FetchSummary(f api.Fetched, dir string) string {
	dir = FileName(dir)
	what := fmt.Sprintf("%s (%s)", Count(f.Files, "file"), Bytes(f.Bytes))
	switch {
	case !f.Complete:
		return fmt.Sprintf("The fetch is incomplete: %s has %s, and lacks %d", dir, what, f.Kept+f.Failed)
	case f.Files == 0:
		return "Nothing was fetched: none of the outputs is a file"
	case f.Skipped == f.Files:
		return fmt.Sprintf("Nothing new: %s has the %s already", dir, what)
	case f.Skipped > 0:
		return fmt.Sprintf("Fetched %s into %s, which now has %s", Count(f.Files-f.Skipped, "file"), dir, what)
	}
	return fmt.Sprintf("Fetched %s into %s", what, dir)
}

// FetchNote is one line about one file.
func FetchNote(note api.FetchNote) string {
	kind := strings.ReplaceAll(string(note.Kind), "_", " ")
	if note.Kind == api.FetchKept {
		kind = "kept yours"
	}
	return kind + ": " + FileName(note.Path) + ": " + FileName(note.Detail)
}
