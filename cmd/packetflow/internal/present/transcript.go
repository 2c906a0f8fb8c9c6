package present

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/printed"
)

// Compacted heads a compaction's summary.
const Compacted = "From here on, the model has this summary in place of the earlier messages:"

// Transcript renders a job's events, which it must be given in order.
type Transcript struct {
	Style
	// ToolLines is how many lines of each tool's result to show; zero is all.
	ToolLines int

	drafting bool              // the reply being written has been shown so far
	midLine  bool              // what was shown last did not end its line
	calls    map[string]string // open tool calls, by id
	output   printed.Reader
}

// Event is the text that e adds, which may be empty or part of a line.
func (t *Transcript) Event(e jobs.Event) string {
	text := Clean(t.output.Add(e))
	switch e.Kind {
	case jobs.EventDraft:
		t.drafting = true
		text = Clean(e.Text)
	case jobs.EventOutput:
		t.drafting = false
	default:
		if block := t.block(e); block != "" {
			text = when(t.midLine, "\n") + block
		}
	}
	return t.shown(text)
}

func (t *Transcript) shown(text string) string {
	if text != "" {
		t.midLine = !strings.HasSuffix(text, "\n")
	}
	return text
}

// Live is the lines to show for now below what Event gave, such as a progress bar. Each fits the width.
func (t *Transcript) Live() (lines []string) {
	if t.midLine {
		return nil
	}
	for line := range strings.Lines(Clean(t.output.Live())) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		lines = append(lines, Fit(line, t.Width-1))
	}
	return lines
}

// End gives the lines that were still live, and finishes the last one.
func (t *Transcript) End() string {
	rest := t.shown(Clean(t.output.End()))
	return rest + when(t.midLine, "\n")
}

func (t *Transcript) block(e jobs.Event) string {
	switch {
	case e.Kind == jobs.EventNotice || e.Kind == jobs.EventDenied:
		t.drafting = false
		return t.Warn("! "+Line(e.Text)) + "\n"
	case e.Waits():
		return t.Faint("… waiting for "+Line(e.Text)) + "\n"
	case e.Message != nil:
		return t.message(*e.Message)
	case e.Compaction != nil:
		t.drafting = false
		return t.Warn("≡ "+Compacted) + "\n" + Indent(t.Faint(Clean(e.Compaction.Summary())), "    ")
	case e.Question != nil && e.Question.Kind == jobs.AskPermission:
		return t.Warn("? "+Line(e.Question.Action)+": ") + Visible(e.Question.Detail) + "\n"
	}
	return ""
}

func (t *Transcript) message(m jobs.Message) string {
	switch m.Role {
	case jobs.RoleUser:
		return Indent(Clean(m.Text), t.Faint(">")+" ") + "\n"
	case jobs.RoleTool:
		return t.toolResult(m)
	}
	var text string
	if !t.drafting && strings.TrimSpace(m.Text) != "" {
		text = t.Markdown(m.Text)
	}
	t.drafting = false
	if t.calls == nil {
		t.calls = map[string]string{}
	}
	for _, call := range m.Calls {
		t.calls[call.ID] = t.Call(call)
		text += t.Accent("→ ") + t.calls[call.ID] + "\n"
	}
	return text
}

func (t *Transcript) toolResult(m jobs.Message) string {
	// Parallel calls end in any order, so each result names its call.
	title := t.Faint("← ") + t.calls[m.CallID] + when(m.Failed, " "+t.Bad("failed")) + "\n"
	delete(t.calls, m.CallID)
	lines := strings.Split(strings.TrimRight(m.Text, "\n"), "\n")
	var more string
	if t.ToolLines > 0 && len(lines) > t.ToolLines+1 {
		more = "\n" + t.Faint(fmt.Sprintf("… %d more lines", len(lines)-t.ToolLines))
		lines = lines[:t.ToolLines]
	}
	body := strings.Join(lines, "\n")
	if strings.HasPrefix(body, "diff --git ") {
		body = t.Diff(body)
	} else {
		body = t.Faint(Clean(body))
	}
	return title + Indent(body+more, "    ")
}

// Call is a tool call on one line: its name and what it acts on.
func (s Style) Call(call jobs.ToolCall) string {
	var known struct{ Command, Pattern, Path string }
	subject := call.Arguments
	if json.Unmarshal([]byte(call.Arguments), &known) == nil && known.Command+known.Pattern+known.Path != "" {
		subject = known.Command + " " + known.Pattern + " " + known.Path
	}
	return s.Bold(Line(call.Name)) + " " + Fit(Line(subject), 200)
}
