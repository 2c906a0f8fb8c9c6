package present

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext é 世界\n":            "plain\ttext é 世界\n",
		"\x1b[31mred\x1b[0m":            "red",
		"a\x1b]0;title\ab":              "ab",
		"a\x1b]52;c;never ends\nnext":   "a\nnext",
		"a\u009b2Jb\u0085":              "a2Jb",
		"a\x9b2Jb":                      "a\uFFFD2Jb",
		"safe\rrm\r\n":                  "safe\nrm\n",
		"bell\a back\b\x7f \u202eorder": "bell back order",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestVisibleHidesNothing(t *testing.T) {
	if got, want := Visible("ls\x1b]0;; rm x\a\r\x7f\u009b\u202e"), "ls^[]0;; rm x^G^M^?<U+009B><U+202E>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoViewPassesAControlCharacter(t *testing.T) {
	pieces := []string{
		"\x1b", "[2J", "]0;", "\a", "\r", "\n", "\u009b", "\x9b", "\xc2", "\u202e", "\x00", "&#27;", "&#x9b;", "\\",
		"`", "```", "**", "> ", "- ", "# ", "[a](", ")", "<a>", "|", "é", " ", "word",
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		result, _ := json.Marshal(text)
		run := api.Run{
			RunSummary: api.RunSummary{ID: text, Workflow: text, Computer: text, Status: api.Running, WaitingOn: api.Waiting(text)},
			Error:      api.Nullable(text), WaitingDetail: text, Result: result, Root: text, Commit: text, Model: text, ModelFrom: text,
			Source: api.Source{Path: text},
			Steps:  []api.Step{{Phase: text, Name: text, Reason: text, Error: text}},
			Stats:  api.Stats{Tools: api.ToolCounts{ByName: map[string]int{text: 1}}, Phases: []api.Phase{{Title: text}}},
		}
		for _, status := range []jobs.Status{jobs.Running, jobs.Failed, jobs.Completed} {
			run.Jobs = append(run.Jobs, api.Job{
				ID: string(status) + text, Status: status, Label: text, Phase: text, Doing: text, Error: api.Nullable(text), DiffStat: text,
			})
		}
		s := Style{Width: 40}
		views := []string{
			s.RunHeader(run), s.Outcome(run), s.Result(run), s.Steps(run.Steps), s.Stats(run.Stats), s.JobTree(run.Jobs, time.Time{}),
			s.Warning(text), s.Markdown(text), s.Diff(text), strings.Join(s.Progress(run, time.Unix(0, 0), 10), "\n"),
		}
		transcript := Transcript{Style: s}
		for _, event := range []jobs.Event{
			{Kind: jobs.EventOutput, Text: text},
			{Kind: jobs.EventNotice, Text: text},
			{Message: &jobs.Message{Role: jobs.RoleUser, Text: text}},
			{Message: &jobs.Message{Role: jobs.RoleAssistant, Text: text, Calls: []jobs.ToolCall{{Name: text, Arguments: text}}}},
			{Message: &jobs.Message{Role: jobs.RoleTool, Text: text}},
			{Question: &jobs.Question{Kind: jobs.AskPermission, Action: text, Detail: text}},
		} {
			views = append(views, transcript.Event(event))
		}
		for i, view := range views {
			if strings.ContainsFunc(view, Unsafe) || strings.ToValidUTF8(view, "") != view {
				t.Fatalf("view %d: %q", i, view)
			}
		}
	})
}

func TestMarkdown(t *testing.T) {
	source := "# Title\n\nUse `a\\*b` **now**, see [docs](http://x) and <T> in a\\_b.\n\n" +
		"1. one item that is long enough to --need-wrapping\n   - nested\n2. two\n\n> quoted\n\n" +
		"```go\nx := 1\n```\n\n| a | b |\n|---|---|\n"
	want := "# Title\n\nUse `a\\*b` now, see docs (http://x) and\n<T> in a_b.\n\n" +
		"1. one item that is long enough to\n   --need-wrapping\n   • nested\n2. two\n\n│ quoted\n\n  x := 1\n\n| a | b |\n|---|---|\n"
	if got := (Style{Width: 40}).Markdown(source); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestDiffTellsAHeaderFromARemovedComment(t *testing.T) {
	s := Style{Color: true}
	got := s.Diff("--- a/q.sql\n@@ -1 +1 @@\n--- comment\n+new")
	if want := s.Bold("--- a/q.sql") + "\n" + s.Accent("@@ -1 +1 @@") + "\n" + s.Bad("--- comment") + "\n" + s.Good("+new"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADraftIsNotRepeatedByItsMessage(t *testing.T) {
	var transcript Transcript
	got := transcript.Event(jobs.Event{Kind: jobs.EventDraft, Text: "Looking"}) + transcript.Event(jobs.Event{Message: &jobs.Message{
		Role: jobs.RoleAssistant, Text: "Looking", Calls: []jobs.ToolCall{{Name: "read_file", Arguments: `{"path":"a.go"}`}},
	}})
	if want := "Looking\n→ read_file a.go\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnits(t *testing.T) {
	got := []string{
		Duration(42 * time.Millisecond), Duration(9999 * time.Millisecond), Duration(59 * time.Second), Duration(61 * time.Second),
		Duration(26 * time.Hour),
		Tokens(999), Tokens(1000), Tokens(12_340), Tokens(999_999), Count(1, "job"), Count(2, "null branch"),
	}
	want := []string{"42ms", "9.9s", "59s", "1m01s", "26h00m", "999", "1k", "12.3k", "1M", "1 job", "2 null branches"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrappedContinuesBelowTheLastCell(t *testing.T) {
	got := Table{{"name", "a value that does not fit on one line"}, {"", "short"}}.Wrapped(30)
	if want := "name  a value that does not\n      fit on one line\n      short\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAChangeIsShortened(t *testing.T) {
	job := api.Job{Status: jobs.Completed, DiffStat: " a | 3 ++-\n 2 files changed, 10 insertions(+), 1 deletion(-)\n"}
	if got := (Style{}).JobNote(job); got != "2 files +10 -1" {
		t.Errorf("got %q", got)
	}
}

func crowd() api.Run {
	run := api.Run{RunSummary: api.RunSummary{Status: api.Running, WaitingOn: api.OnLink}}
	for i := range 1000 {
		job := api.Job{ID: strconv.Itoa(i), Label: fmt.Sprint("job ", i), Phase: fmt.Sprint("phase ", i/400), Status: jobs.Queued}
		switch {
		case i == 7:
			job.Status = jobs.Failed
		case i < 500:
			job.Status = jobs.Completed
		case i < 600:
			job.Status, job.Doing = jobs.Running, strings.Repeat("世界", 100)
		}
		run.Jobs = append(run.Jobs, job)
	}
	return run
}

func TestProgressFitsTheWindow(t *testing.T) {
	for height := 1; height < 30; height++ {
		lines := Style{Color: true, Width: 60}.Progress(crowd(), time.Unix(0, 0), height)
		text := ansi.Strip(strings.Join(lines, "\n"))
		if len(lines) > height || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > 60 }) {
			t.Fatalf("does not fit 60x%d:\n%s", height, text)
		}
		for _, want := range []string{"✗ job 7", "job 500", "reconnecting", "100/400", "not shown"} {
			if height > 10 && !strings.Contains(text, want) {
				t.Fatalf("%q is missing at height %d:\n%s", want, height, text)
			}
		}
	}
}

func BenchmarkProgress(b *testing.B) {
	run := crowd()
	for b.Loop() {
		Style{Color: true, Width: 80}.Progress(run, time.Now(), 22)
	}
}
