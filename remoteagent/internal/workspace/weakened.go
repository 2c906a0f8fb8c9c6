package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/weaken"
)

// Bounds on the search for weakened tests: the bytes read of one file and of
// all, and the files that are named.
const (
	maxTestFile      = 2 << 20
	maxTestFiles     = 64 << 20
	maxWeakenedFiles = 20
)

// expectCheck notes the command that will judge the work in t.
func (t *tree) expectCheck(command string) {
	if command != "" && !slices.Contains(t.Checks, command) {
		t.Checks = append(t.Checks, command)
	}
}

// weakened is jobs.Change.Weakened for t's last commit.
func (m *Manager) weakened(ctx context.Context, t *tree, base string) string {
	findings, err := findWeakened(ctx, m.repo(t).Git, t, base)
	if err != nil {
		return unexamined(err)
	}
	var named []string
	for _, finding := range findings[:min(len(findings), maxWeakenedFiles)] {
		named = append(named, shownName(finding.Path)+" ("+finding.What+")")
	}
	if more := len(findings) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(named, ", ")
}

func findWeakened(ctx context.Context, g git.Git, t *tree, base string) (_ []weaken.Finding, err error) {
	// The files are any text at all, and a fault in reading them must not cost the job its result.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the agent has a bug: %v", fault)
		}
	}()
	entries, err := g.Compare(ctx, base, t.Head)
	if err != nil {
		return nil, err
	}
	check := weaken.Trace(t.Checks, t.Prefix, func(file string) string {
		text := git.Capped{Limit: maxTestFile}
		_ = g.Stream(ctx, nil, &text, "cat-file", "blob", base+":"+file) // a command may name what is not there
		return text.String()
	})
	entries = slices.DeleteFunc(entries, func(e git.Entry) bool { return !check.Concerns(e.Path) })
	var sides []git.Entry
	for _, e := range entries {
		sides = append(sides, e.Before(), e)
	}
	texts, err := g.Texts(ctx, slices.DeleteFunc(sides, func(e git.Entry) bool { return !e.IsFile() }), maxTestFile, maxTestFiles)
	if err != nil {
		return nil, err
	}
	var files []weaken.File
	var unread []weaken.Finding
	for _, e := range entries {
		file := weaken.File{Path: e.Path, Added: !e.Before().Exists(), Gone: !e.Exists()}
		before, readBefore := texts[e.Before().ID]
		after, readAfter := texts[e.ID]
		switch {
		case (readBefore || !e.Before().IsFile()) && (readAfter || !e.IsFile()):
			file.Before, file.After = before, after
			files = append(files, file)
		case !file.Added:
			unread = append(unread, weaken.Finding{Path: e.Path, What: "too large to examine"})
		}
	}
	return append(check.Find(files), unread...), nil
}
