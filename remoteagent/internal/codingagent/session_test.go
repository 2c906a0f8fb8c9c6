package codingagent_test

import (
	"crypto/rand"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

// successor is a job that goes on with this one's files and session. In another run it has another folder.
func (t *trial) successor(run string) *trial {
	next := &trial{T: t.T, computer: t.computer, root: t.root, spec: t.spec, requests: make(chan model.Request, 100)}
	change := t.result.Change
	earlier := jobs.Continuation{Job: t.spec.ID, Remembers: true, Worktree: change.Worktree, Base: change.Base, Commit: change.Commit}
	for _, e := range t.events {
		if e.Kind == jobs.EventSession {
			earlier.Session, earlier.Dir = e.Text, change.Worktree
		}
	}
	next.spec.ID, next.spec.Run, next.spec.Prompt, next.spec.Continues = rand.Text(), run, "THE-NEXT-MESSAGE", &earlier
	next.spec.History = []jobs.Message{{Role: jobs.RoleUser, Text: "THE-TRANSCRIPT"}}
	return next
}

// remembers checks that the job's first request had the agent's own session, with these texts.
func (t *trial) remembers(texts ...string) {
	t.Helper()
	request := string(t.request(1).Body)
	t.has("the request", request, append(texts, "THE-PROMPT", "THE-NEXT-MESSAGE")...)
	t.equal("it was told the transcript", strings.Contains(request, "THE-TRANSCRIPT"), false)
}

// goesOn takes up a session that a spent quota ended, and then one that had its answer.
func goesOn(t *trial) {
	t.spec.Workspace.Mode = jobs.ModeWorktree
	if t.driver != jobs.DriverACP {
		t.spec.AskedTools = []jobs.Tool{{Name: "ask", Description: "Ask.", Parameters: []byte(`{"type":"object"}`)}}
	}
	t.run(runs("echo THE-OUT''PUT"), t.quotaSpent)
	t.ends(jobs.Failed, jobs.CodeQuota)

	second := t.successor(t.spec.Run)
	second.run(runs("echo more > b.txt"), says("THE-ANSWER"))
	second.ends(jobs.Completed, "")
	second.remembers("THE-OUTPUT")
	second.equal("its own transcript", second.shape(), "user assistant tool assistant")
	second.has("its change", second.result.Change.Stat, "b.txt")
	usage := second.usage()
	second.equal("requests counted", usage.Requests, int64(2))
	if t.driver == jobs.DriverACP {
		return // it takes seconds to start
	}
	second.equal("tokens counted", usage.Total(), int64(220))

	elsewhere := second.successor("wf_other")
	elsewhere.run(runs("echo more > c.txt"), calls("ask", struct{}{}), says("Done."))
	elsewhere.equal("its transcript", elsewhere.shape(), "user assistant tool assistant tool assistant")
	elsewhere.has("what our tool answered", elsewhere.request(3).Results[0].Text, "THE-VERDICT")
	elsewhere.remembers("THE-OUTPUT", "THE-ANSWER", "Your files have moved")
	elsewhere.has("the change in another folder", elsewhere.result.Change.Stat, "b.txt", "c.txt")

	forgotten := second.successor(t.spec.Run)
	forgotten.spec.Continues.Session = "0195c1f0" + forgotten.spec.Continues.Session[8:]
	forgotten.run(says("Done."))
	forgotten.ends(jobs.Completed, "")
	forgotten.has("the request without the session", string(forgotten.request(1).Body), "THE-TRANSCRIPT", "THE-NEXT-MESSAGE")
	if t.driver == jobs.DriverCodex {
		stricter := second.successor(t.spec.Run)
		stricter.spec.Permissions.Network = jobs.Deny
		stricter.run(calls(jobs.ToolReadFile, map[string]string{"path": "b.txt"}), says("Done."))
		stricter.has("what it read with other tools than the thread had", stricter.request(2).Results[0].Text, "more")
	}
}
