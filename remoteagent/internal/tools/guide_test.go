package tools

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestGuides(t *testing.T) {
	b := newBench(t, files{
		"AGENTS.md": bom + "top\r\nrules\r\n", "CLAUDE.md": "not this", "../AGENTS.md": "outside",
		"app/CLAUDE.md": strings.Repeat("x", 2*maxGuide),
	})
	b.must(os.Symlink("../../AGENTS.md", b.path("app/AGENTS.md")))
	b.Where.Dir = b.path("app")
	g := Guides(b.Where)
	if len(g) != 2 || g[0].Text != "top\nrules" || g[1].Path != "CLAUDE.md" || !strings.HasPrefix(g[1].Text[maxGuide:], "\n[the rest") {
		t.Errorf("guides = %.60q", g)
	}
}

func guidePaths(b *bench) string {
	var paths []string
	for _, guide := range Guides(b.Where) {
		paths = append(paths, strings.TrimPrefix(guide.Path, b.Where.Dir))
	}
	return strings.Join(paths, " ")
}

func TestGuidesImportOnlyFilesOfTheProject(t *testing.T) {
	content := files{
		"AGENTS.md": "See @docs/style.md, and (@my\\ notes.md#top). Mail a@b.md; not `@b.md`.\r\n```\r\n@b.md\r\n```\r\n" +
			"@../out.md @leak.md @~/b.md @missing.md @docs @.git/config",
		".claude/CLAUDE.md": "@../AGENTS.md @../hop1",
		"docs/style.md":     "@more.md", "docs/more.md": "back to @style.md", "my notes.md": "notes",
		"b.md": "code", "../out.md": "outside", ".git/config": "token",
	}
	for i := 1; i <= maxHops+1; i++ {
		content[fmt.Sprint("hop", i)] = fmt.Sprint("@hop", i+1)
	}
	b := newBench(t, content)
	b.must(os.Symlink("../out.md", b.path("leak.md")))
	const want = "AGENTS.md docs/style.md docs/more.md my notes.md .claude/CLAUDE.md hop1 hop2 hop3 hop4 hop5"
	if got := guidePaths(b); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestGuidesBeginAtTheTopOfTheRepository(t *testing.T) {
	b := newBench(t, files{".git/HEAD": "", "AGENTS.md": "top", "app/AGENTS.md": "no", "app/AGENTS.override.md": "app"})
	b.Where.Dir = b.path("app")
	b.Where.Roots = []string{b.Where.Dir}
	if g := Guides(b.Where); len(g) != 2 || g[0].Text != "top" || g[1].Text != "app" {
		t.Errorf("guides = %q", g)
	}
}

func TestANestedGuideComesWithTheFirstFileThatItGoverns(t *testing.T) {
	b := newBench(t, files{
		"AGENTS.md": "top", "a": "1\n", "web/AGENTS.md": "web", "web/ui/CLAUDE.md": "ui", "web/ui/a": "1\n",
		"api/AGENTS.md": "web", "lib/AGENTS.md": "lib", "node_modules/x/AGENTS.md": "theirs", "node_modules/x/a": "1\n",
	})
	says := func(path, text string) string {
		return "\n\n[For the files here, the project's " + path + " says:]\n" + text
	}
	b.gives("read_file", `{"path":"a"}`, "1\t1\n")
	b.gives("read_file", `{"path":"web/ui/a"}`, "1\t1\n"+says("web/AGENTS.md", "web")+says("web/ui/CLAUDE.md", "ui"))
	b.gives("read_file", `{"path":"web/ui/a"}`, "1\t1\n")
	b.gives("write_file", `{"path":"web/b","content":""}`, "Wrote web/b.\n[this file is governed by web/AGENTS.md]")
	b.gives("write_file", `{"path":"api/new/b","content":""}`, "Wrote api/new/b."+says("api/AGENTS.md", "web"))
	b.gives("read_file", `{"path":"lib/AGENTS.md"}`, "1\tlib\n")
	b.gives("read_file", `{"path":"node_modules/x/a"}`, "1\t1\n")
}
