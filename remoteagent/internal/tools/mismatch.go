package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// This file tells a model why an edit's old text matched nowhere, or too often,
// so that its next call can be right without reading the file again.

const (
	maxPlaces  = 10  // matches listed
	maxNearby  = 12  // lines shown of the nearest text
	maxQuoted  = 400 // bytes shown of a line
	maxVoters  = 64  // lines of old that are looked up
	leastAlike = 0.5 // the share of a line's trigrams that another needs, to count as near it
)

// ambiguous lists the lines at which old is in text.
func ambiguous(text, old string) error {
	// A match is shown by the first of its lines that has any text.
	blank := len(old) - len(strings.TrimLeft(old, "\r\n"))
	var places strings.Builder
	for from, count := 0, 0; from <= len(text) && strings.Contains(text[from:], old); count++ {
		if count == maxPlaces {
			places.WriteString("[and more]\n")
			break
		}
		at := from + strings.Index(text[from:], old)
		start := strings.LastIndexByte(text[:at+blank], '\n') + 1
		line, _, _ := strings.Cut(text[start:], "\n")
		from = max(start+len(line)+1-blank, at+1)
		line = strings.TrimSuffix(strings.TrimPrefix(line, bom), "\r")
		fmt.Fprintf(&places, "%d\t%s\n", strings.Count(text[:start], "\n")+1, shortened(line))
	}
	return fmt.Errorf("old is in the file more than once, at these lines:\n%sInclude more of the text around it, or set replace_all",
		&places)
}

// lineNumber is what read_file puts before a line.
var lineNumber = lazy.Regexp(`(?m)^ *\d+\t`)

// absent shows the lines of text that are nearest to old, and how they differ.
func absent(text, old, replacement string) error {
	const opening = "old is not in the file"
	plain := strings.NewReplacer(bom, "", "\r\n", "\n").Replace
	text, old, replacement = plain(text), plain(old), plain(replacement)
	bare := lineNumber().ReplaceAllString(old, "")
	switch {
	case strings.Contains(text, old):
		return errors.New(opening + ": those lines mix CRLF and LF endings, so edit them one at a time")
	case strings.TrimSpace(bare) != "" && strings.Contains(text, bare):
		return errors.New(opening + ": leave out the line numbers and the tab after each, which read_file adds")
	}
	done := ""
	if len(strings.TrimSpace(replacement)) >= 8 && !strings.Contains(old, replacement) && strings.Contains(text, replacement) {
		done = "\nnew is in the file already, so the edit may have been made."
	}
	lines, wanted := strings.Split(text, "\n"), strings.Split(old, "\n")
	start, found := nearest(lines, wanted)
	if !found {
		return errors.New(opening + ", and no line there is like it; read the file, or search for the text." + done)
	}
	odd, difference := firstDifference(lines, wanted, start)
	var nearby strings.Builder
	first := max(start, odd-maxNearby/2, 0)
	last := min(max(start+len(strings.Split(strings.TrimRight(old, "\n"), "\n")), odd+1), first+maxNearby, len(lines))
	for i := first; i < last; i++ {
		fmt.Fprintf(&nearby, "%d\t%s\n", i+1, shortened(lines[i]))
	}
	return fmt.Errorf("%s. The nearest lines are:\n%s%s%s", opening, &nearby, difference, done)
}

func shortened(line string) string { return strings.ReplaceAll(jobs.Clip(line, maxQuoted), "\n", "") }

func squeezed(line string) string { return strings.Join(strings.Fields(line), "") }

// nearest returns the index in lines at which wanted fits best. It is negative
// if wanted would begin before the file does.
func nearest(lines, wanted []string) (start int, found bool) {
	// Each line that is the same but for white space votes for a start, by its length.
	offsets, longest := map[string][]int{}, 0
	for i, line := range wanted[:min(len(wanted), maxVoters)] {
		offsets[squeezed(line)] = append(offsets[squeezed(line)], i)
		if len(squeezed(line)) > len(squeezed(wanted[longest])) {
			longest = i
		}
	}
	delete(offsets, "")
	votes, most := map[int]int{}, 0
	for i, line := range lines {
		line = squeezed(line)
		for _, offset := range offsets[line] {
			votes[i-offset] += len(line)
			if votes[i-offset] > most {
				start, most = i-offset, votes[i-offset]
			}
		}
	}
	// A closing brace alone is no likeness.
	if most > 0 && 2*most >= len(squeezed(wanted[longest])) {
		return start, true
	}
	line, found := mostAlike(lines, wanted[longest])
	return line - longest, found
}

// mostAlike finds the line that has most of wanted's runs of three bytes.
func mostAlike(lines []string, wanted string) (index int, found bool) {
	wanted = strings.ToLower(squeezed(wanted))
	countedFor := map[string]int{} // for each run, the last line that had it
	for i := 0; i+3 <= len(wanted); i++ {
		countedFor[wanted[i:i+3]] = -1
	}
	most := 0
	for n, line := range lines {
		line = strings.ToLower(squeezed(line))
		shared := 0
		for i := 0; i+3 <= len(line); i++ {
			last, isWanted := countedFor[line[i:i+3]]
			if isWanted && last != n {
				countedFor[line[i:i+3]] = n
				shared++
			}
		}
		if shared > most {
			index, most = n, shared
		}
	}
	return index, most > 0 && float64(most) >= leastAlike*float64(len(countedFor))
}

// firstDifference finds the first line from start on that does not match wanted,
// and says how. The text may begin and end inside a line.
func firstDifference(lines, wanted []string, start int) (index int, words string) {
	for i, want := range wanted {
		index = start + i
		if index < 0 || index >= len(lines) {
			return min(max(index, 0), len(lines)-1), "old goes past the start or the end of the file."
		}
		have := lines[index]
		same := have == want || i == 0 && strings.HasSuffix(have, want) || i == len(wanted)-1 && strings.HasPrefix(have, want)
		if same {
			continue
		}
		have, want = aroundDifference(have, want)
		// Quoting in ASCII shows up letters and spaces that only look alike.
		kind := kindOfDifference(lines[index], wanted[i])
		return index, fmt.Sprintf("Line %d differs%s:\nfile: %+q\nold:  %+q", index+1, kind, have, want)
	}
	return start, ""
}

// aroundDifference cuts two long lines down to where they part.
func aroundDifference(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same > maxQuoted/2 {
		a, b = "..."+a[same-maxQuoted/4:], "..."+b[same-maxQuoted/4:]
	}
	return shortened(a), shortened(b)
}

func kindOfDifference(have, want string) string {
	const blank = " \t"
	indent := func(line string) string { return line[:len(line)-len(strings.TrimLeft(line, blank))] }
	tabs := func(line string) bool { return strings.Contains(indent(line), "\t") }
	switch {
	case strings.TrimRight(have, blank) == strings.TrimRight(want, blank):
		return " in trailing white space"
	case strings.TrimSpace(have) == "" || strings.TrimSpace(want) == "":
		return ", since only one of the two is blank"
	case strings.EqualFold(have, want):
		return " in upper and lower case"
	case !strings.Contains(squeezed(have), squeezed(want)):
		return ""
	case tabs(have) && !tabs(want) && indent(want) != "":
		return " in indentation: the file has tabs, and old has spaces"
	case tabs(want) && !tabs(have) && indent(have) != "":
		return " in indentation: the file has spaces, and old has tabs"
	case indent(have) != indent(want) && slices.Equal(strings.Fields(have), strings.Fields(want)):
		return " in indentation"
	case squeezed(have) == squeezed(want) || !strings.Contains(have, want):
		return " in white space"
	}
	return ""
}
