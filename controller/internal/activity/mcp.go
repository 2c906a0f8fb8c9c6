package activity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/mcptools"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/awake"
)

// A job gets the tools of MCP servers just before it is spawned. Its hash has only the
// names that the user wrote, so a replay asks no server, and no list can change one.

// serverEnv is the run's environment, without which no server is started or dialled. After a restart it waits for the tokens.
func (s *Set) serverEnv(ctx context.Context, name string) (config.Env, error) {
	m, keys := s.options.Owner.Manifest(), s.options.Keys
	if err := checkHandedOff(&m, name); err != nil {
		return nil, err
	}
	if !keys.Patient {
		return keys.Env(), nil
	}
	server := m.Settings.MCP[name]
	for _, token := range server.Tokens() {
		if err := keys.need(ctx, jobs.Endpoint{KeyEnv: token, BaseURL: fmt.Sprintf("the MCP server %q", name)}); err != nil {
			return nil, err
		}
	}
	return keys.For(ctx, server.URL)
}

// lendTools adds the servers' tools to a new job's task. If they cannot be had, the run
// pauses, since no retry would mend that and a resume can.
func (j *job) lendTools() error {
	s, choice := j.set, j.task.ServerTools
	if len(choice.Named) == 0 {
		return nil
	}
	m := s.options.Owner.Manifest()
	err := m.CheckLending(choice.Named)
	var tools []jobs.Tool
	var lent map[string]mcptools.Lent
	if err == nil {
		s.options.UsesTools(choice.Named)
		tools, lent, err = s.servers.Offer(j.stop, choice, j.task.Spec.Driver)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case j.stop.Err() != nil:
		return context.Cause(j.stop)
	case err != nil:
		s.haltLocked(Pausef("configuration", "%s: %v", j.rec.Label, err))
		return s.halt
	}
	j.task.Spec.AskedTools, j.task.Lent = slices.Concat(j.task.Spec.AskedTools, tools), lent
	return nil
}

// checkHandedOff refuses a server of the user's machine to a run that has left it.
func checkHandedOff(m *manifest.Manifest, server string) error {
	err := m.Settings.CheckServerReachable(server)
	if err == nil || !m.Handed {
		return nil
	}
	return fmt.Errorf("%w: give [mcp.%s] a url that %s can reach, and resume%s", err, server, m.Place.Computer.Name,
		advice.Offer("Or start it again from your machine, which keeps the finished jobs", advice.ReusingHere(m)))
}

// lentTool returns the server's tool that a question calls, if it calls one.
func (j *job) lentTool(question jobs.Question) (tool mcptools.Lent, ok bool) {
	if question.Kind != jobs.AskTool || question.Call == nil {
		return tool, false
	}
	tool, ok = j.task.Lent[question.Call.Name]
	return tool, ok
}

// callServer answers a call of a server's tool. Before the call is made, the answer that
// its outcome is unknown is stored, and the outcome then replaces that. So whoever is
// asked again, after a restart, a hand-off or a resume, finds an answer and repeats nothing.
func (j *job) callServer(ctx context.Context, seq uint64, question jobs.Question, tool mcptools.Lent) (answer jobs.Answer, err error) {
	defer Contain(&err)
	s, call := j.set, question.Call
	conn, err := s.servers.Connect(ctx, tool.Server)
	if err != nil {
		return j.tell(ctx, seq, call.ID, mcptools.NotMade(err), 0)
	}
	done, err := s.beginReply(ctx, jobs.Endpoint{}) // a hand-off waits for this as for a model
	defer done()
	if err != nil {
		return answer, err
	}
	if _, err := j.tell(ctx, seq, call.ID, mcptools.Outcome{Text: mcptools.Unwitnessed, Failed: true}, 0); err != nil {
		return answer, err
	}
	late := fmt.Errorf("the job ran past its time limit of %v", j.task.Spec.Timeout)
	calling, stop := awake.Limit{Time: question.Left, Cause: late}.Start(ctx)
	outcome := conn.Call(calling, tool, call.Arguments)
	return j.tell(ctx, seq, call.ID, outcome, stop())
}

// tell stores an outcome as the answer to a question. A fault that the end of ctx may have caused is no answer.
func (j *job) tell(ctx context.Context, seq uint64, call string, outcome mcptools.Outcome, took time.Duration) (jobs.Answer, error) {
	if outcome.Fault != nil && ctx.Err() != nil {
		return jobs.Answer{}, context.Cause(ctx)
	}
	message := jobs.Message{Role: jobs.RoleTool, CallID: call, Text: outcome.Text, Failed: outcome.Failed}
	answer := jobs.Answer{Question: seq, Message: &message, Took: took}
	var b store.Batch
	b.Answer(j.task.Spec.ID, answer)
	j.set.mu.Lock()
	if outcome.Fault != nil {
		j.note(outcome.Fault.Error())
	}
	stored := j.save(&b)
	j.set.mu.Unlock()
	return answer, stored.Wait(ctx)
}

// unwitnessed reports whether an answer is still the one that was stored before its call.
func unwitnessed(answer jobs.Answer) bool {
	return answer.Message != nil && answer.Message.Text == mcptools.Unwitnessed
}
