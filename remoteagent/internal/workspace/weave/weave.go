// Package weave makes an edit in a file that holds more than git stores of
// it: lines that a filter strips, and line endings that git converts.
package weave

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// ErrTangled means that the edit changes lines which differ in the user's file.
var ErrTangled = errors.New("the edit and the user's file change the same lines")

// Texts are three forms of one file.
type Texts struct {
	// Mine is the user's file, and Stored what git would give back of it.
	Mine, Stored string
	// Edited is Stored after the edit.
	Edited string
}

// Weave returns Mine with the edit made. Lines that the edit leaves keep
// their bytes, and new lines end as their neighbours do. Unlike a merge, it
// lets the two sides change lines that are next to each other. dir is for
// temporary files.
func Weave(ctx context.Context, g git.Git, dir string, texts Texts) (string, error) {
	if strings.ContainsRune(texts.Mine+texts.Stored+texts.Edited, 0) {
		return "", ErrTangled // it has no lines
	}
	mine, err := align(ctx, g, dir, texts.Stored, texts.Mine)
	if err != nil {
		return "", err
	}
	edit, err := align(ctx, g, dir, texts.Stored, texts.Edited)
	if err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(texts.Mine, "\n")
	out := output{crlf: strings.HasSuffix(first, "\r")}
	for i := range mine {
		if mine[i].gone && edit[i].gone {
			return "", ErrTangled
		}
		out.keep(mine[i].inserted...)
		out.add(edit[i].inserted...)
		out.keep(mine[i].replacement...)
		out.follow(mine[i].line)
		out.add(edit[i].replacement...)
		if !edit[i].gone && mine[i].line != "" {
			out.keep(mine[i].line)
		}
	}
	return out.text.String(), nil
}

// fate is what became of one line of a text, or of its end, in another text.
type fate struct {
	// inserted come before the line.
	inserted []string
	// line is the line as the other text ends it, unless it is gone. The first
	// of several lines that are gone has their replacement.
	line        string
	gone        bool
	replacement []string
}

var hunkHeader = lazy.Regexp(`(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@`)

// align gives the fate of each line of from, and lastly of its end.
func align(ctx context.Context, g git.Git, dir, from, to string) ([]fate, error) {
	patch, err := diffLines(ctx, g, dir, from, to)
	if err != nil {
		return nil, err
	}
	fates := make([]fate, len(lines(from))+1)
	rest := lines(to) // those that no fate has yet
	next := 0         // the first fate that is still open
	keepUntil := func(end int) {
		for ; next < end; next++ {
			fates[next].line = rest[0]
			rest = rest[1:]
		}
	}
	for _, hunk := range hunkHeader().FindAllStringSubmatch(patch, -1) {
		start, removed, added := number(hunk[1]), number(hunk[2]), number(hunk[3])
		if removed == 0 {
			keepUntil(start)
			fates[next].inserted = rest[:added]
		} else {
			keepUntil(start - 1)
			fates[next].replacement = rest[:added]
		}
		rest = rest[added:]
		for range removed {
			fates[next].gone = true
			next++
		}
	}
	keepUntil(len(fates) - 1)
	return fates, nil
}

// number reads a figure of a hunk's header, which leaves out a count of one.
func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 1
	}
	return n
}

func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// diffLines returns a patch without context, which is blind to CRLF.
func diffLines(ctx context.Context, g git.Git, dir, from, to string) (string, error) {
	from, to = strings.ReplaceAll(from, "\r\n", "\n"), strings.ReplaceAll(to, "\r\n", "\n")
	if from == to {
		return "", nil
	}
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "from"), []byte(from), 0o600),
		os.WriteFile(filepath.Join(dir, "to"), []byte(to), 0o600),
	)
	if err != nil {
		return "", err
	}
	// Outside any repository, no attribute converts the two files.
	patch, err := g.In(dir).Env("GIT_DIR="+os.DevNull).Config("core.autocrlf=false", "core.attributesFile="+os.DevNull).Text(ctx,
		"diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text",
		"--unified=0", "--inter-hunk-context=0", "from", "to")
	if git.Exited(err, 1) {
		err = nil
	}
	return patch, err
}

// output gathers lines, and knows how the user's nearest line ends.
type output struct {
	text strings.Builder
	crlf bool
}

func (o *output) follow(line string) {
	if strings.HasSuffix(line, "\n") {
		o.crlf = strings.HasSuffix(line, "\r\n")
	}
}

func (o *output) ending() string {
	if o.crlf {
		return "\r\n"
	}
	return "\n"
}

// keep writes lines of the user's.
func (o *output) keep(lines ...string) {
	for _, line := range lines {
		if o.text.Len() > 0 && !strings.HasSuffix(o.text.String(), "\n") {
			o.text.WriteString(o.ending())
		}
		o.text.WriteString(line)
		o.follow(line)
	}
}

// add writes lines of the edit's.
func (o *output) add(lines ...string) {
	for _, line := range lines {
		if bare, ended := strings.CutSuffix(line, "\n"); ended {
			line = strings.TrimSuffix(bare, "\r") + o.ending()
		}
		o.keep(line)
	}
}
