package codingagent

import (
	"context"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// session is the agent's own record of a conversation, which it keeps in its state folder.
type session struct {
	// earlier is the id of one to take up, and id that of this job's, once the agent has named it.
	earlier, id string
	// begun says that the transcript has the job's prompt.
	begun bool
}

// runInSession runs the job in the earlier job's session, if it has one. If the
// agent cannot take that up, it is started again, and told the conversation.
func (j *job) runInSession(ctx context.Context) error {
	if earlier := j.spec.Continues; earlier != nil {
		// An ACP agent may tie a session to its folder, as opencode does, and would run commands in the old one.
		stranded := j.spec.Driver == jobs.DriverACP && earlier.Dir != j.task.Place().Dir
		if !stranded {
			j.session.earlier = earlier.Session
		}
	}
	err := j.run(ctx)
	notTakenUp := j.session.earlier != "" && j.session.id == ""
	if !notTakenUp || ctx.Err() != nil || jobs.CodeOf(err) != jobs.CodeFailed {
		return err
	}
	j.notice("the agent's own session cannot be taken up, so it is given the transcript: " + err.Error())
	j.session.earlier = ""
	return j.run(ctx)
}

// opening is the job's first message.
func (j *job) opening() string {
	if j.session.earlier != "" {
		return j.spec.Prompt
	}
	return recap(j.spec.History) + j.spec.Prompt
}

// keepsSession reports whether a later job may go on with this one's conversation.
// A turn of the interactive session has no need, since it is given the earlier ones.
func (j *job) keepsSession() bool { return j.spec.Workspace.Mode != jobs.ModeCheckout }

// noteSession notes that the agent has begun or taken up a conversation, which a later job can name by id.
func (j *job) noteSession(id string) {
	if id != "" && id != j.session.id && j.keepsSession() {
		j.session.id = id
		j.journal.Emit(jobs.Event{Kind: jobs.EventSession, Text: id})
	}
}

// recap tells an earlier conversation as text, where the agent has no session of its own that holds it.
func recap(history []jobs.Message) string {
	const maxRecap, maxEntry = 256 << 10, 4 << 10
	if len(history) == 0 {
		return ""
	}
	var b strings.Builder
	for _, m := range history {
		if m.Role == jobs.RoleTool {
			m.Text = jobs.Clip(m.Text, maxEntry)
		}
		for _, call := range m.Calls {
			m.Text += fmt.Sprintf("\n(called %s with %s)", call.Name, jobs.Clip(call.Arguments, maxEntry))
		}
		fmt.Fprintf(&b, "<%s>\n%s\n</%[1]s>\n", m.Role, strings.TrimSpace(m.Text))
	}
	return "Our conversation so far:\n" + jobs.Clip(b.String(), maxRecap) + "\nMy next message:\n"
}
