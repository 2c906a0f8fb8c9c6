package workspace

import (
	"context"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// markers counts a text's conflict markers. The lines that open and close a conflict are
// known by their tag. The ======= between them has none, so every such line counts.
type markers struct{ opening, closing, dividing int }

func countMarkers(text, tag string) (found markers) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch {
		case line == "=======":
			found.dividing++
		case !strings.Contains(line, tag):
		case strings.Contains(line, "<< "):
			found.opening++
		case strings.Contains(line, ">> "):
			found.closing++
		}
	}
	return found
}

// unresolved is jobs.Change.Unresolved for t's last commit.
func (m *Manager) unresolved(ctx context.Context, t *tree) string {
	if !t.Conflicted {
		return ""
	}
	files, err := findUnresolved(ctx, m.repo(t).Git, t)
	if err != nil {
		return unexamined(err)
	}
	return someFiles(files)
}

func findUnresolved(ctx context.Context, g git.Git, t *tree) (files []string, _ error) {
	tag := conflictTag(t.Base)
	var tagged []string
	for _, commit := range []string{t.Start, t.Head} {
		found, err := g.List(ctx, "diff-tree", "-r", "-z", "--name-only", "-S"+tag, t.Base, commit, "--")
		if err != nil {
			return nil, err
		}
		tagged = append(tagged, found...)
	}
	for _, file := range sorted(tagged) {
		// A file that a commit lacks has no markers there.
		text, _ := g.Text(ctx, "cat-file", "blob", t.Start+":"+file)
		given := countMarkers(text, tag)
		text, _ = g.Text(ctx, "cat-file", "blob", t.Head+":"+file)
		left := countMarkers(text, tag)
		// Each conflict brought one dividing line. The others are the project's own.
		dividerStays := given.opening > 0 && left.dividing > given.dividing-given.opening
		if left.opening+left.closing > 0 || dividerStays {
			files = append(files, file)
		}
	}
	change, err := g.Compare(ctx, t.Base, t.Head)
	for _, entry := range change {
		if entry.Exists() && strings.Contains(entry.Path, tag) {
			files = append(files, entry.Path)
		}
	}
	return sorted(files), err
}
