package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/jobs"
)

var screen = present.Style{Color: true, Width: 80}

func TestPagerShowsEveryLineOnceHoweverItArrived(t *testing.T) {
	var p Pager
	var want []string
	var text strings.Builder
	for i := range 3000 {
		want = append(want, fmt.Sprintf(" line %d é", i))
		fmt.Fprintf(&text, "line %d é\n", i)
	}
	stream := Stream{Pager: &p, Paint: Plain}
	for chunk := range slices.Chunk([]byte(text.String()), 777) {
		stream.Add(string(chunk))
	}
	got := p.Lines(screen, 10)
	for !p.AtEnd() {
		p.Scroll(10)
		got = append(got, p.Lines(screen, 10)...)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%d lines were shown, of %d", len(got), len(want))
	}

	stream.Add("more\n")
	if last := p.Lines(screen, 10)[9]; last != " more" {
		t.Errorf("at the end, the last line is %q", last)
	}
	p.Key("up")
	held := p.Lines(screen, 10)
	stream.Add("unseen\n")
	if !slices.Equal(p.Lines(screen, 10), held) {
		t.Error("the window moved under its reader")
	}
}

func TestWrappedLinesKeepTheirPaint(t *testing.T) {
	got := Wrap(screen.Bad("aaa "+screen.Bold("bbb ccc"))+" ddd", 7)
	want := []string{"\x1b[31maaa \x1b[1mbbb", "\x1b[31m\x1b[1mccc\x1b[22m\x1b[39m ddd"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// tenMegabytes is a transcript of replies, edits and long results.
func tenMegabytes() (events []jobs.Event) {
	result := strings.Repeat("a line that a command printed, with \x1b]0;title\a in it\n", 190)
	for size := 0; size < 10<<20; size += len(result) {
		id := fmt.Sprint(size)
		call := jobs.ToolCall{ID: id, Name: "edit_file", Arguments: `{"path": "a.go", "old": "x\u001b[2J", "new": "y"}`}
		reply := "Step **" + id + "**:\n\n- look\n- `edit`"
		events = append(events,
			jobs.Event{Message: &jobs.Message{Role: jobs.RoleAssistant, Text: reply, Calls: []jobs.ToolCall{call}}},
			jobs.Event{Message: &jobs.Message{Role: jobs.RoleTool, CallID: id, Text: result}})
	}
	return events
}

func load(events []jobs.Event) *Pager {
	transcript := Transcript{Pager: &Pager{Follow: true}}
	for _, e := range events {
		transcript.Add(e)
	}
	return transcript.Pager
}

func TestOnlyWhatIsInSightIsLaidOut(t *testing.T) {
	p := load(tenMegabytes())
	plain := present.Style{Width: 80}
	shown := p.Lines(plain, 20)
	p.Key("g")
	shown = append(shown, p.Lines(plain, 20)...)
	if text := strings.Join(shown, "\n"); strings.ContainsFunc(text, present.Unsafe) || !strings.Contains(text, "- x^[[2J") {
		t.Errorf("the ends show %q", text)
	}
	if done := len(slices.DeleteFunc(slices.Clone(p.blocks), func(b *Block) bool { return b.lines == nil })); done > 12 {
		t.Errorf("%d blocks of %d were laid out", done, len(p.blocks))
	}
}

func BenchmarkTranscriptOfTenMegabytes(b *testing.B) {
	events := tenMegabytes()
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			load(events).Lines(screen, 20)
		}
	})
	b.Run("page", func(b *testing.B) {
		p := load(events)
		for b.Loop() {
			p.Lines(screen, 20)
			if p.Place() == "top" {
				b.StopTimer()
				p = load(events)
				p.Lines(screen, 20)
				b.StartTimer()
			}
			p.Key("pgup")
		}
	})
	b.Run("resize", func(b *testing.B) {
		p, style := load(events), screen
		for b.Loop() {
			style.Width ^= 1
			p.Lines(style, 20)
		}
	})
}
