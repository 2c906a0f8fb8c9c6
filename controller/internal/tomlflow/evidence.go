package tomlflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

const (
	// maxEvidence bounds a verifier's bundle. The jobs share it equally.
	maxEvidence = 128 << 10
	// maxReason bounds the feedback for a retry.
	maxReason = 16 << 10
)

// evidence is what a verifier is told of each work job: what it said, what it
// changed, and what it ran. Each part has its share, so that a long summary
// cannot push the diff out, and every cut is marked. source is what the jobs
// started at, or nil.
func evidence(work []activity.Outcome, source *activity.Source) string {
	var bundle strings.Builder
	share := maxEvidence / len(work)
	for _, job := range work {
		var b strings.Builder
		fmt.Fprintf(&b, "## %s\n\n", job.Label)
		room := share * 7 / 8 // the rest is for headings
		if commands := listCommands(job.Commands); commands != "" {
			room -= section(&b, "Commands that it ran", commands, room/4)
		}
		if change := job.Change; change != nil {
			fmt.Fprintf(&b, "Its worktree is %s, where `git diff %s %s` shows the whole change.\n\n",
				change.Worktree, change.Base, change.Commit)
			if source != nil {
				b.WriteString(ownEdits(change, source.Change))
			}
			if change.Base == change.Commit {
				b.WriteString("It changed no file.\n\n")
			} else {
				room -= section(&b, "Files that it changed", change.Stat, room/8)
				if change.Weakened != "" {
					room -= section(&b, "Tests that it seems to weaken", change.Weakened, room/8)
				}
				room -= section(&b, "Its diff", change.Preview, room*2/3)
			}
		}
		section(&b, "Its own summary", job.Summary, room)
		bundle.WriteString(jobs.Clip(b.String(), share))
	}
	return bundle.String()
}

// readable gives the work with each progress bar in a command's output as one line.
func (s *step) readable(work []activity.Outcome) []activity.Outcome {
	if s.byModel() || s.flow.run.HashesWording() {
		return work
	}
	work = slices.Clone(work)
	for i := range work {
		work[i].Summary = printed.FoldBars(work[i].Summary)
	}
	return work
}

// ownEdits keeps a verifier from crediting a job with the change that it started at, or blaming it for that.
func ownEdits(change, start *jobs.Change) string {
	if sameFiles(change, start) {
		return "It changed no file itself. Any files and diff below are an earlier step's work, which it started from.\n\n"
	}
	return fmt.Sprintf("It started from an earlier step's work, which the files and diff below include. "+
		"`git diff %s %s` shows its own edits.\n\n", start.Commit, change.Commit)
}

// facts is what jobs said, changed and ran, in none of packetflow's own words.
// A job that is told of them is recognised by these, however they are worded.
func facts(outcomes []activity.Outcome) (all []string) {
	for _, job := range outcomes {
		all = append(all, job.Summary)
		if job.Change != nil {
			all = append(all, job.Change.Commit, job.Change.Branch)
		}
		for _, command := range job.Commands {
			all = append(all, command.Text, strconv.Itoa(command.Exit), command.Tail)
		}
	}
	return all
}

// section writes text in a fence that nothing in it can close, and returns how
// much of the limit it took.
func section(b *strings.Builder, title, text string, limit int) int {
	text = strings.TrimRight(jobs.Clip(text, limit), "\n")
	longest, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	fmt.Fprintf(b, "%s:\n\n%s\n%s\n%s\n\n", title, fence, text, fence)
	return len(text)
}

func listCommands(commands []jobs.Command) string {
	var b strings.Builder
	for _, c := range commands {
		ending := fmt.Sprintf("exit %d", c.Exit)
		if c.Signal != "" {
			ending = "ended by " + c.Signal
		}
		fmt.Fprintf(&b, "$ %s\n%s\n[%s]\n", strings.TrimSpace(c.Text), strings.TrimRight(c.Tail, "\n"), ending)
	}
	return b.String()
}
