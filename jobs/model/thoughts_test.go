package model

import (
	"slices"
	"strings"
	"testing"
)

func TestThoughtsAreNoPartOfTheAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"<think>a</think>b":                          "b",
		"\n<think>\né\n</think>\n\nb <think> c\n":    "b <think> c\n",
		"<think>a</think>It ends with </think> too.": "It ends with </think> too.",
		"<think>it never ends":                       "",
		"[THINK]a[/THINK]b":                          "b",
		"<thought>a</thought> b":                     "b",
		"<|channel>thought\na<channel|>b":            "b",
		"<thinking>a</thinking>b":                    "b",
	} {
		thought, answer := splitThought(text)
		if answer != want || thought+answer != text {
			t.Errorf("%q: got %q and %q, want the answer %q", text, thought, answer, want)
		}
		for size := 1; size <= len(text); size++ {
			if got := shown(text, size); got != want {
				t.Errorf("%q in pieces of %d: %q was shown, want %q", text, size, got, want)
			}
		}
	}
}

func TestAThoughtThatTheTemplateOpened(t *testing.T) {
	for _, text := range []string{"Let me see.\n</think>\n\nb", "So it is fine.</think>b", "</think>b"} {
		if _, answer := splitThought(text); answer != "b" {
			t.Errorf("%q: got the answer %q", text, answer)
		}
	}
}

func TestQuotedTagsStay(t *testing.T) {
	for _, text := range []string{
		"", " plain", "<b>bold</b>", "[1, 2]", "It strips <think>a.</think> from replies.", "It looks for </think> alone.",
		"Use `a.</think>`.", "```\n</think>\n```", `{"stop":"end.</think>"}`,
	} {
		if thought, answer := splitThought(text); thought != "" || answer != text {
			t.Errorf("%q: got the thought %q and the answer %q", text, thought, answer)
		}
		for size := 1; size <= len(text); size++ {
			if got := shown(text, size); got != text {
				t.Errorf("%q in pieces of %d: %q was shown", text, size, got)
			}
		}
	}
}

func shown(text string, size int) string {
	var (
		filter thoughtFilter
		all    strings.Builder
	)
	for piece := range slices.Chunk([]byte(text), size) {
		all.WriteString(filter.pass(string(piece)))
	}
	return all.String()
}
