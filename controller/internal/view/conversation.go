package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Conversation is one as lists show it.
func Conversation(run store.Summary) api.Conversation {
	return api.Conversation{
		ID: run.ID, Title: run.Workflow, Computer: run.Computer, Parent: run.Parent,
		Busy: run.Status == api.Running, Updated: cmp.Or(run.Ended, time.Now()),
	}
}

// Turn is a conversation's turn by its index. job is nil if that has not started, or never did.
func Turn(rec *store.Run, i int, job *store.Job) api.Turn {
	said := rec.Manifest.Turns[i]
	turn := api.Turn{Conversation: rec.ID, Job: said.Job, Text: said.Text, Results: said.Results}
	for _, run := range said.Launched {
		if !slices.Contains(turn.Launched, run) {
			turn.Launched = append(turn.Launched, run)
		}
	}
	if job != nil {
		answer := attempt(*job)
		turn.Status, turn.Answer, turn.Error, turn.Tokens = answer.Status, answer.Summary, string(answer.Error), answer.Tokens
		return turn
	}
	switch last := i == len(rec.Manifest.Turns)-1; {
	case last && rec.Status == api.Running:
		turn.Status = jobs.Queued
	case last && rec.Status == api.Cancelled:
		turn.Status = jobs.Cancelled
	case last && rec.Failure != nil:
		turn.Status, turn.Error = jobs.Failed, rec.Failure.Message
	default:
		turn.Status = jobs.Failed
	}
	return turn
}
