package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Bounds on a commit's message: its columns, the bytes of each quoted text, and the jobs that it lists.
const (
	messageWidth = 72
	maxQuoted    = 2 << 10
	maxListed    = 50
)

// Message describes the change for a commit that changes files. Its subject is what
// the user asked for. Its body says who did what, and how far that was checked.
func (c Change) Message(files []string) string {
	task := plain(c.task())
	first, rest, _ := strings.Cut(task, "\n")
	subject := cmp.Or(first, c.plainSubject(files))
	if runes := []rune(subject); len(runes) > messageWidth {
		start, _, _ := strings.Cut(wrap(string(runes[:messageWidth+1])), "\n")
		subject = fmt.Sprintf("%.*s...", messageWidth-3, start)
	}
	if subject == first {
		task = strings.TrimLeft(rest, "\n")
	}
	parts := []string{subject}
	for _, part := range []string{task, c.account(), c.standing()} {
		if part != "" {
			parts = append(parts, wrap(part))
		}
	}
	return strings.Join(append(parts, "Packetflow-Run: "+c.View.Run), "\n\n")
}

// task is what the user asked for, if the workflow has an input of that name, and in any follow-ups.
func (c Change) task() string {
	var args struct{ Task string }
	if json.Unmarshal(c.Manifest.Args, &args) != nil {
		_ = json.Unmarshal(c.Manifest.Args, &args.Task) // args may be the task itself, or anything else
	}
	asked := []string{cmp.Or(c.Manifest.Inputs["task"], args.Task)}
	if followUp := c.Manifest.FollowUp; followUp != nil {
		asked = append(append(asked, followUp.Before...), followUp.Text)
	}
	return strings.Join(asked, "\n\n")
}

func (c Change) plainSubject(files []string) string {
	what := fmt.Sprint(len(files), " files")
	if named := strings.Join(files, " and "); len(files) <= 2 && len(named) <= messageWidth/2 {
		what = named
	}
	return oneLine(c.Manifest.Title + ": change " + what)
}

// account is a model's own report of its work, or else a list of the jobs.
func (c Change) account() string {
	if len(c.Jobs) == 1 {
		return plain(report(c.Jobs[0]))
	}
	var lines []string
	for _, job := range c.Jobs[:min(len(c.Jobs), maxListed)] {
		lines = append(lines, "- "+oneLine(job.Label))
	}
	if more := len(c.Jobs) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("It merges the work of %d jobs:\n%s", len(c.Jobs), strings.Join(lines, "\n"))
}

// report is a model's last words. A command's output, or a value, explains nothing.
func report(job store.Job) string {
	if job.Result == nil || job.Result.Value != nil || isCommand(job) {
		return ""
	}
	return job.Result.Summary
}

// standing says all that a reviewer of the commit should know of its checks.
func (c Change) standing() string {
	said := []string{"Made by the workflow " + c.Manifest.Title + "."}
	add := func(holds bool, text string) {
		if holds {
			said = append(said, text)
		}
	}
	v := c.View
	passed := filter(c.Jobs, func(j store.Job) bool { return j.Verification == api.Passed })
	switch {
	case v.CheckedBy != "" && v.Verification == api.Passed:
		said = append(said, "As a whole it passed: "+v.CheckedBy+".")
	case v.CheckedBy != "":
		said = append(said, "As a whole it failed: "+v.CheckedBy+".")
	case v.Verification == api.Passed:
		said = append(said, "It passed its verification.")
	case v.Verification == api.NotPassed:
		said = append(said, "It holds work that failed its verification.")
	case v.Merged > 0 && len(passed) == v.Merged:
		said = append(said, "Each job passed its own verification.")
	}
	add(v.Unfinished, "It holds the work of a job that did not complete.")
	add(v.Incomplete, "The run did not complete.")
	add(v.Lacks != "", "Left out, since they failed: "+v.Lacks+".")
	add(v.Weakened != "", "It weakens tests: "+v.Weakened+".")
	return oneLine(strings.Join(said, " "))
}

// plain bounds a text, and leaves nothing in it that would command a terminal.
func plain(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, jobs.Clip(text, maxQuoted)))
}

func oneLine(text string) string { return strings.Join(strings.Fields(plain(text)), " ") }

// wrap breaks long lines at spaces, and leaves alone those that are indented, as code is.
func wrap(text string) string {
	var out []string
	for line := range strings.SplitSeq(text, "\n") {
		for len(line) > messageWidth && !unicode.IsSpace(rune(line[0])) {
			at := strings.LastIndexByte(line[:messageWidth+1], ' ')
			if at < 0 {
				at = strings.IndexByte(line, ' ')
			}
			if at < 0 {
				break
			}
			out = append(out, line[:at])
			line = strings.TrimLeft(line[at:], " ")
		}
		out = append(out, strings.TrimRight(line, " \t"))
	}
	return strings.Join(out, "\n")
}
