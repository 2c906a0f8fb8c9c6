package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const head = `.TH PACKETFLOW 1 "" packetflow "User Commands"
.nh
.ad l
.SH NAME
packetflow \- run multi-agent workflows on one named computer
.SH SYNOPSIS
`

const foot = `.SH ENVIRONMENT
.TP
.B PACKETFLOW_HOME
The folder of config.toml, the registered computers and the stored runs; by default ~/.packetflow.
.TP
.B NO_COLOR
Turns colour off.
.SH EXIT STATUS
.IP 0
Done; the followed run completed.
.IP 1
The followed run failed or is paused, or any other error.
.IP 2
Bad usage, configuration or workflow: nothing was started.
.IP 3
The computer cannot be reached or trusted.
.IP 130
The followed run was cancelled.
.SH SEE ALSO
The folder docs of the release has the whole manual.
`

func (p program) manPage() (string, error) {
	root, err := p.help(nil)
	if err != nil {
		return "", err
	}
	var page strings.Builder
	page.WriteString(head + verbatim(root.sections["Usage"]) + ".SH DESCRIPTION\n" + prose(root.about) +
		".SH OPTIONS\n" + flags(root.sections["Flags"]) + ".SH EXAMPLES\n" + verbatim(root.sections["Examples"]) + ".SH COMMANDS\n")
	if err := p.describeMembers(&page, nil, root); err != nil {
		return "", err
	}
	return page.String() + foot, nil
}

func (p program) describeMembers(page *strings.Builder, path []string, group help) error {
	for _, line := range group.sections["Available Commands"] {
		member := append(slices.Clip(path), strings.Fields(line)[0])
		h, err := p.help(member)
		if err != nil {
			return err
		}
		fmt.Fprintf(page, ".SS packetflow %s\n", strings.Join(member, " "))
		page.WriteString(verbatim(h.sections["Usage"]) + prose(h.about) + flags(h.sections["Flags"]) + verbatim(h.sections["Examples"]))
		if member[0] == "completion" {
			continue // cobra's pages for each shell are Markdown, and the archive has their scripts
		}
		if err := p.describeMembers(page, member, h); err != nil {
			return err
		}
	}
	return nil
}

// help is a command's help: the text before "Usage:", and then the indented
// lines under each heading.
type help struct {
	about    string
	sections map[string][]string
}

func (p program) help(path []string) (help, error) {
	text, err := p.output(append([]string{"help"}, path...)...)
	if err != nil {
		return help{}, err
	}
	about, rest, ok := strings.Cut(text, "\nUsage:\n")
	if !ok {
		return help{}, fmt.Errorf("the help for %q has no usage", path)
	}
	h := help{about: about, sections: map[string][]string{}}
	heading := "Usage"
	for line := range strings.SplitSeq(rest, "\n") {
		if indented, ok := strings.CutPrefix(line, "  "); ok {
			h.sections[heading] = append(h.sections[heading], indented)
		} else if line != "" {
			heading = strings.TrimSuffix(line, ":")
		}
	}
	return h, nil
}

var escapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`)

// textLine is a line of roff that is never read as a request.
func textLine(text string) string { return `\&` + escapes.Replace(text) + "\n" }

func verbatim(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	roff := ".PP\n.EX\n"
	for _, line := range lines {
		roff += textLine(line)
	}
	return roff + ".EE\n"
}

// prose fills paragraphs, except those with an indented line.
func prose(text string) (roff string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if strings.Contains(paragraph, "\t") || strings.Contains(paragraph, "  ") {
			roff += verbatim(strings.Split(paragraph, "\n"))
		} else {
			roff += ".PP\n" + textLine(strings.ReplaceAll(paragraph, "\n", " "))
		}
	}
	return roff
}

var columnGap = regexp.MustCompile(`\s{2,}`)

func flags(lines []string) (roff string) {
	for _, line := range lines {
		columns := columnGap.Split(strings.TrimSpace(line), 2)
		if len(columns) == 2 && strings.HasPrefix(columns[0], "-") {
			roff += ".TP\n\\fB" + escapes.Replace(columns[0]) + "\\fR\n"
		}
		roff += textLine(columns[len(columns)-1])
	}
	return roff
}
