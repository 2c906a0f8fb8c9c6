package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	shellwords "mvdan.cc/sh/v3/shell"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const readme = "../../README.md"

func pages(t *testing.T) []string {
	t.Helper()
	found, _ := filepath.Glob("../../docs/*.md")
	if len(found) == 0 {
		t.Fatal("there are no docs")
	}
	return append(found, readme)
}

var (
	shellBlock   = regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	shownCommand = regexp.MustCompile(`(?m)^(?:\$ )?packetflow (.*?)(?: +[#>|].*)?$`)
)

// commandsIn gives the arguments of each packetflow command in the code blocks of a text.
func commandsIn(t *testing.T, text string) (commands [][]string) {
	t.Helper()
	for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
		for _, line := range shownCommand.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", " "), -1) {
			args, err := shellwords.Fields(line[1], func(string) string { return "" })
			if err != nil {
				t.Fatalf("%s: %v", line[0], err)
			}
			commands = append(commands, args)
		}
	}
	return commands
}

func TestTheDocsShowOnlyRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	for _, page := range pages(t) {
		for _, args := range commandsIn(t, readFile(t, page)) {
			if end := slices.Index(args, "--"); end >= 0 {
				args = args[:end] // the rest is another program's
			}
			if result := w.Run(append(args, "--help")...); result.Code != 0 {
				t.Errorf("%s: %q: %v", page, args, result)
			}
		}
	}
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`[^\w\s#-]`)
	for _, page := range pages(t) {
		if page != readme && !strings.Contains(readFile(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, match := range link.FindAllStringSubmatch(readFile(t, page), -1) {
			target, heading := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading != "" {
				anchors := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(readFile(t, target)), ""), " ", "-")
				if !strings.Contains(anchors, "#-"+heading+"\n") {
					t.Errorf("%s: %s has no heading %s", page, target, heading)
				}
			}
		}
	}
}

// fixer is a model that writes the file "fixed" if it may, and otherwise says that it is done.
func fixer(r model.Request) model.Reply {
	if r.Turn == 0 && slices.Contains(r.Tools, "write_file") {
		return callsTool("write_file", map[string]string{"path": "fixed", "content": "yes"})
	}
	if slices.Contains(r.Tools, "submit_result") { // the planner of migrate, and its worker
		const both = `{"guide": "", "pieces": [{"name": "all", "files": ["src"]}], "summary": "done", "undone": []}`
		return model.Reply{Calls: []model.Call{{Name: "submit_result", Arguments: both}}}
	}
	return model.Reply{Text: "done"}
}

// The commands that register the box come first, and then the rest in order.
func TestTheREADMEsCommandsRun(t *testing.T) {
	t.Parallel()
	rig.Need(t, "make")
	w := world.New(t, world.Options{Deputy: true, Script: fixer})
	w.OK("computers", "remove", world.Computer)
	w.Write("Makefile", "test:\n\ttest -f fixed\n")
	w.Git(w.Repo, "clone", "--quiet", ".", filepath.Join(w.Box.Home, "src", "project"))

	commands := commandsIn(t, readFile(t, readme))
	add := slices.IndexFunc(commands, func(args []string) bool { return args[0] == "computers" })
	commands[add] = asOwnHost(t, w, "my-box", commands[add])
	for _, args := range slices.Concat(commands[add:], commands[:add]) {
		w.OK(args...)
	}
	if got := readFile(t, w.Repo, "fixed"); got != "yes" {
		t.Errorf("the applied file holds %q", got)
	}
}
