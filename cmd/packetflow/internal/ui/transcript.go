package ui

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/jobs"
)

// Transcript adds a job's events to a pager, in order.
type Transcript struct {
	Pager *Pager
	// ToolLines is how many lines of a tool's result to show; zero is all.
	ToolLines int

	output  output
	draft   *Block
	drafted strings.Builder
	calls   map[string]jobs.ToolCall
	// latest is the call whose heading is the last thing shown.
	latest string
}

// Add shows one event.
func (t *Transcript) Add(e jobs.Event) {
	t.output.add(t.Pager, e)
	defer t.output.showLive(t.Pager)
	switch {
	case e.Kind == jobs.EventDraft:
		t.addDraft(e.Text)
	case e.Kind == jobs.EventNotice || e.Kind == jobs.EventDenied:
		t.dropDraft()
		t.Pager.Add(func(s present.Style) string { return s.Warn("! " + present.Gist(e.Text)) })
	case e.Message != nil:
		t.dropDraft()
		t.message(*e.Message)
	case e.Compaction != nil:
		t.dropDraft()
		t.Pager.Gap()
		t.Pager.Add(func(s present.Style) string { return s.Warn("≡ " + present.Compacted) })
		t.excerpt(e.Compaction.Summary(), faint)
	}
}

func (t *Transcript) addDraft(text string) {
	if t.draft == nil {
		t.draft = t.Pager.Add(nil)
	}
	t.drafted.WriteString(text)
	all := t.drafted.String()
	t.draft.Set(func(s present.Style) string {
		if len(all) > maxMarkdown {
			return "\n…" + present.Clean(all[len(all)-blockSize:])
		}
		return "\n" + s.Markdown(all)
	})
}

func (t *Transcript) dropDraft() {
	if t.draft != nil {
		t.draft.Set(func(present.Style) string { return "" })
		t.draft = nil
		t.drafted.Reset()
	}
}

func (t *Transcript) message(m jobs.Message) {
	switch {
	case m.Aside:
		t.Pager.Gap()
		t.Pager.AddText(m.Text, faint)
		return
	case m.Role == jobs.RoleUser:
		t.Pager.Gap()
		t.Pager.AddText(m.Text, Quoted)
		return
	case m.Role == jobs.RoleTool:
		t.result(m)
		return
	}
	if strings.TrimSpace(m.Text) != "" {
		t.Pager.Gap()
		t.Pager.AddMarkdown(m.Text)
	}
	if t.calls == nil {
		t.calls = map[string]jobs.ToolCall{}
	}
	for i, call := range m.Calls {
		if i == 0 {
			t.Pager.Gap()
		}
		t.calls[call.ID], t.latest = call, call.ID
		t.Pager.Add(func(s present.Style) string { return present.Fit(s.Accent("→ ")+s.Call(call), s.Width) })
		t.edit(call)
	}
}

// edit shows what a call of an editing tool takes out and puts in.
func (t *Transcript) edit(call jobs.ToolCall) {
	var args struct {
		Old, New, Content string
		// The names that Claude Code uses.
		OldString string `json:"old_string"`
		NewString string `json:"new_string"`
	}
	if json.Unmarshal([]byte(call.Arguments), &args) != nil {
		return
	}
	t.excerpt(args.Old+args.OldString, func(s present.Style, text string) string {
		return s.Bad(marked(text, "- "))
	})
	t.excerpt(args.New+args.NewString+args.Content, func(s present.Style, text string) string {
		return s.Good(marked(text, "+ "))
	})
}

func faint(s present.Style, text string) string { return s.Faint(present.Clean(text)) }

func marked(text, mark string) string {
	return mark + strings.ReplaceAll(present.Visible(text), "\n", "\n"+mark)
}

func (t *Transcript) result(m jobs.Message) {
	// Parallel calls end in any order, so a result may have to name its call.
	if call := t.calls[m.CallID]; m.CallID != t.latest {
		t.Pager.Add(func(s present.Style) string { return present.Fit(s.Faint("← ")+s.Call(call), s.Width) })
	}
	delete(t.calls, m.CallID)
	t.latest = ""
	isDiff := strings.HasPrefix(m.Text, "diff --git ")
	t.excerpt(m.Text, func(s present.Style, text string) string {
		switch {
		case m.Failed:
			return s.Bad(present.Clean(text))
		case isDiff:
			return s.Diff(text)
		}
		return s.Faint(present.Clean(text))
	})
}

// excerpt adds the first ToolLines of text, set in.
func (t *Transcript) excerpt(text string, paint func(present.Style, string) string) {
	text = strings.TrimRight(text, "\n")
	shown, more := text, ""
	if t.ToolLines > 0 {
		if lines := strings.SplitN(text, "\n", t.ToolLines+1); len(lines) > t.ToolLines && strings.Contains(lines[t.ToolLines], "\n") {
			shown = strings.Join(lines[:t.ToolLines], "\n")
			more = fmt.Sprintf("%d more lines", strings.Count(lines[t.ToolLines], "\n")+1)
		}
		if most := t.ToolLines * 160; len(shown) > most {
			shown, more = shown[:most], present.Bytes(int64(len(text)-most))+" more"
		}
	}
	t.Pager.AddText(shown, func(s present.Style, text string) string {
		return present.Indent(paint(s, strings.TrimSuffix(text, "\n")), "    ")
	})
	if more != "" {
		t.Pager.Add(func(s present.Style) string { return "    " + s.Faint("… "+more) })
	}
}
