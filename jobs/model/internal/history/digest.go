package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxFiles is how many of the latest files a digest lists.
	maxFiles = 1000
	// A record has at most this much of a call's arguments, and of a result that the model has seen.
	mostArguments, mostResult = 2000, 4000
	// toolShare is how many times more of a message's words a record keeps than of a call or a result.
	toolShare = 8
	// leastEntry is the shortest that a call or a result gets, before whole entries go.
	leastEntry = 100
)

// word is the digest as the model reads it.
func (p Plan) word(digest *jobs.Digest, verbatim bool) string {
	var b strings.Builder
	b.WriteString("[To make room in your context, the conversation so far has been summarised. The user's messages stand above")
	if !verbatim {
		b.WriteString(", except for some that only the summary covers")
	}
	b.WriteString(". Files are as you left them: read one again before you rely on its exact text.]\n\n")
	fmt.Fprintf(&b, "<summary>\n%s\n</summary>", digest.Summary)
	if len(digest.Files) > 0 {
		b.WriteString("\n\nFiles that you have written or edited, not counting what commands changed: ")
		b.WriteString(jobs.Clip(strings.Join(digest.Files, ", "), p.free/filesShare))
	}
	if !p.underway {
		return b.String()
	}
	if last := p.lastReply(); last >= 0 && last < p.tail {
		room := p.free/latestShare - p.tailSize
		b.WriteString("\n\nYour last reply and what came of it. Long parts are shortened only in this record:\n")
		fmt.Fprintf(&b, "<record>\n%s</record>", record(p.messages[last:p.tail], room, room))
	}
	b.WriteString("\n\nGo on from where you were, and do not redo what is done.")
	return b.String()
}

// lastReply is the index of the model's last message, or -1.
func (p Plan) lastReply() int {
	for i, m := range slices.Backward(p.messages) {
		if m.Role == jobs.RoleAssistant {
			return i
		}
	}
	return -1
}

// Record tells the conversation as a text of about limit bytes at most, for a model to summarise.
func (p Plan) Record(limit int) string {
	var earlier string
	if summary := p.earlierSummary(); summary != "" {
		earlier = entry("earlier_summary", jobs.Clip(summary, limit/2))
	}
	return earlier + record(p.messages, limit-len(earlier), mostResult)
}

// Excerpts stand in for a summary that could not be had.
func (p Plan) Excerpts() string {
	text := "No summary could be written. These are excerpts, so check the state of the work yourself.\n"
	if summary := p.earlierSummary(); summary != "" {
		text += jobs.Clip(summary, p.SummaryRoom()/2) + "\n"
	}
	others := slices.DeleteFunc(slices.Clone(p.messages), byUser)
	return text + record(others, p.SummaryRoom()-len(text), mostResult)
}

func (p Plan) earlierSummary() string { return (&jobs.Compaction{Messages: p.messages}).Summary() }

// record tells messages as a text of about limit bytes at most. The longest
// entries are shortened first, and calls and results sooner than words.
func record(messages []jobs.Message, limit, mostResult int) string {
	for most := max(limit, leastEntry); ; most = most * 3 / 4 {
		var b strings.Builder
		for _, m := range messages {
			b.WriteString(entries(m, most*toolShare, min(most, mostArguments), min(most, mostResult)))
		}
		if b.Len() <= limit || most <= leastEntry {
			return jobs.Clip(b.String(), max(limit, leastEntry))
		}
	}
}

// entries are those of one message, within the three limits.
func entries(m jobs.Message, words, arguments, result int) string {
	switch {
	case m.Digest != nil:
		return ""
	case m.Role == jobs.RoleTool && m.Failed:
		return entry("failed_result", jobs.Clip(m.Text, result))
	case m.Role == jobs.RoleTool:
		return entry("result", jobs.Clip(m.Text, result))
	case m.Aside:
		return entry("notice", jobs.Clip(m.Text, words))
	case m.Role == jobs.RoleUser:
		return entry("user", jobs.Clip(m.Text, words))
	}
	text := entry("agent", jobs.Clip(m.Text, words))
	for _, call := range m.Calls {
		// The path may stand anywhere in the arguments, and must outlast their shortening.
		text += entry("call", strings.TrimSpace(call.Name+" "+changedFile(call))+" "+jobs.Clip(call.Arguments, arguments))
	}
	return text
}

func entry(tag, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("<%s>%s</%[1]s>\n", tag, text)
}

// changedFiles lists the files that tidy messages changed with success, the latest last.
func changedFiles(messages []jobs.Message) (files []string) {
	for i, m := range messages {
		if m.Digest != nil {
			files = append(files, m.Digest.Files...)
		}
		for j, call := range m.Calls {
			if path := changedFile(call); path != "" && !messages[i+1+j].Failed {
				files = append(slices.DeleteFunc(files, func(file string) bool { return file == path }), path)
			}
		}
	}
	return files[max(len(files)-maxFiles, 0):]
}

// changedFile is the file that a call writes or edits, if any.
func changedFile(call jobs.ToolCall) string {
	var arguments struct{ Path string }
	if call.Name == jobs.ToolWriteFile || call.Name == jobs.ToolEditFile {
		_ = json.Unmarshal([]byte(call.Arguments), &arguments) // a call with bad arguments changes nothing
	}
	return arguments.Path
}
