package conversation

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// A model's job compacts its own conversation. A coding agent cannot: it is told the earlier turns as
// one text of bounded size, the recap. So it is asked for a summary as it would be for any other
// answer, either by /compact or in a job of its own ahead of the turn whose recap would be too long.
const (
	// crowdedRecap is three quarters of the recap's bound.
	crowdedRecap = 192 << 10
	// recapEntry is the most that a recap has of one call or result.
	recapEntry = 4 << 10
	// maxQuoted bounds the user's messages that stay beside a summary.
	maxQuoted  = 32 << 10
	maxSummary = 32 << 10
)

const summaryRequest = `Summarise our conversation so far in at most 1500 words, as notes to yourself: they will take its place.
Cover what I asked for, with every constraint; the decisions made and why; the state of the files, with exact paths;
the latest test results; any workflow run that is still going, with its id; and what is left to do.
Call no tool, and reply with the summary alone.`

// summaryPrompt asks a coding agent for a summary.
func summaryPrompt(focus string) string {
	if focus == "" {
		return summaryRequest
	}
	return summaryRequest + "\nWhat matters most to me: " + focus
}

// outgrowsRecap reports whether a coding agent would soon be told only a part of messages.
func outgrowsRecap(messages []jobs.Message) bool {
	size := 0
	for _, m := range messages {
		if m.Role == jobs.RoleTool {
			size += min(len(m.Text), recapEntry)
		} else {
			size += len(m.Text)
		}
		for _, call := range m.Calls {
			size += min(len(call.Arguments), recapEntry)
		}
	}
	return size > crowdedRecap
}

// summaryJob is the id of the job, if there is one, whose result sums up all before a turn.
func summaryJob(turn manifest.Turn) string {
	if turn.Compact {
		return turn.Job
	}
	sum := sha256.Sum256([]byte(turn.Job))
	return "job_" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:10])
}

// storedDigest is the digest of turns, with the result of the job id as its summary. It is nil unless that job has completed.
func storedDigest(db *store.Store, turns []manifest.Turn, id string) ([]jobs.Message, error) {
	job, err := db.Job(id)
	switch {
	case err != nil && jobs.CodeOf(err) != jobs.CodeNotFound:
		return nil, err
	case job.Status != jobs.Completed:
		return nil, nil
	}
	return digest(turns, job.Result.Summary), nil
}

// digest stands for turns: the user's first message and as many of the latest as fit, and then the summary.
func digest(turns []manifest.Turn, summary string) []jobs.Message {
	turns = slices.DeleteFunc(slices.Clone(turns), func(turn manifest.Turn) bool { return turn.Compact })
	summary = jobs.Clip(summary, maxSummary)
	messages := []jobs.Message{{
		Role: jobs.RoleUser, Aside: true, Digest: &jobs.Digest{Summary: summary},
		Text: "[To make room in your context, the conversation so far has been summarised. " +
			"Some or all of the user's messages stand above.]\n\n<summary>\n" + summary + "\n</summary>",
	}}
	room := maxQuoted
	for i, turn := range slices.Backward(turns) {
		switch {
		case i == 0:
			messages = append(messages, jobs.Message{Role: jobs.RoleUser, Text: jobs.Clip(turn.Text, maxQuoted)})
		case len(turn.Text) <= room:
			room -= len(turn.Text)
			messages = append(messages, jobs.Message{Role: jobs.RoleUser, Text: turn.Text})
		}
	}
	slices.Reverse(messages)
	return messages
}
