package tools

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/packetflow/packetflow/testdata/rig"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestIgnoredFiles(t *testing.T) {
	rig.Need(t, "git")
	const commit = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm x"
	for name, script := range map[string]string{
		"no repository": "rm gone.go",
		"repository":    "git init -q && " + commit + " && rm gone.go",
		"untracked":     "git init -q && (cd lib && git init -q) && rm gone.go",
		"submodule":     "(cd lib && git init -q && " + commit + ") && git init -q && " + commit + " && rm gone.go",
		"ignored root":  "rm gone.go && cd .. && git init -q && echo '*' > .gitignore",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files{
				".gitignore": "build/\n", "a é.go": "hit\n", "gone.go": "hit\n", "build/x/out.go": "hit\n",
				"lib/.gitignore": "*_gen.go\n", "lib/b.go": "no\r\nhit\r\n", "lib/c_gen.go": "hit\n", "bin": "hit\x00",
			})
			b.sh(script)
			b.gives("glob", `{"pattern":"**/*.go"}`, "a é.go\nlib/b.go\n")
			b.gives("glob", `{"pattern":"`+b.path("lib/*.go")+`"}`, "lib/b.go\n")
			b.gives("search", `{"pattern":"^hit$"}`, "a é.go:1:hit\nlib/b.go:2:hit\n")
			b.gives("search", `{"pattern":"hit","path":"build"}`, "build/x/out.go:1:hit\n")
			b.gives("search", `{"pattern":"hit","path":"build/x"}`, "build/x/out.go:1:hit\n")
			b.gives("search", `{"pattern":"hit","path":"lib/c_gen.go"}`, "lib/c_gen.go:1:hit\n")
		})
	}
}

func TestSearchOptions(t *testing.T) {
	rig.Need(t, "git")
	b := newBench(t, files{"a.go": "F(x)\n", "d/b.go": "f(x)\n", "d/c.txt": "f(x)\n", "big": strings.Repeat("text\n", sniffed)})
	b.gives("search", `{"pattern":"f(","literal":true,"glob":"*.go"}`, "d/b.go:1:f(x)\n")
	b.gives("search", `{"pattern":"f\\(","ignore_case":true,"glob":"**/*.go"}`, "a.go:1:F(x)\nd/b.go:1:f(x)\n")
	b.gives("search", `{"pattern":"f","path":"d","glob":"d/*.txt"}`, "d/c.txt:1:f(x)\n")
	b.must(os.Truncate(b.path("big"), maxSearched+1))
	b.gives("search", `{"pattern":"F"}`, "a.go:1:F(x)\n\n[files over 16 MiB were not searched (1); use shell for those]")
}

func TestPagesCoverEverything(t *testing.T) {
	rig.Need(t, "git")
	content := files{}
	for i := range 600 {
		content[fmt.Sprintf("f%03d", i)] = "hit\n"
	}
	b := newBench(t, content)
	for tool, pattern := range map[string]string{"list_dir": "", "glob": "*", "search": "hit"} {
		for offset := 0; offset < 600; {
			lines := strings.Split(b.call(tool, fmt.Sprintf(`{"pattern":%q,"offset":%d}`, pattern, offset)).Text, "\n")
			if !strings.HasPrefix(lines[0], fmt.Sprintf("f%03d", offset)) || len(lines) > maxNames+1 {
				t.Fatalf("%s from %d gave %d lines, starting with %q", tool, offset, len(lines), lines[0])
			}
			offset += len(lines) - 1
			if last := lines[len(lines)-1]; offset < 600 != strings.HasSuffix(last, fmt.Sprintf("offset %d]", offset)) {
				t.Fatalf("%s up to %d ends in %q", tool, offset, last)
			}
		}
	}
}

func TestWordsNeverHideAMatch(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "B", "k", "s", "σ", "(", ")", "|", "*", "+", "?", ".", "(?i)", "(?-i)", "[ab]", "{0,2}"})
	letters := rapid.SampledFrom([]rune("aAbBkK\u212asSſσςΣ"))
	rapid.Check(t, func(t *rapid.T) {
		m, err := newMatcher(strings.Join(rapid.SliceOfN(parts, 1, 6).Draw(t, "pattern"), ""), false, rapid.Bool().Draw(t, "fold"))
		for _, text := range rapid.SliceOfN(rapid.StringOfN(letters, 0, 5, -1), 30, 30).Draw(t, "texts") {
			if err == nil && m.re.MatchString(text) && !m.mayMatch([]byte(text)) {
				t.Fatalf("%v misses %q", m.re, text)
			}
		}
	})
}

func BenchmarkTenThousandFiles(b *testing.B) {
	content := files{}
	for i := range 10_000 {
		content[fmt.Sprintf("src/p%d/f%d.go", i/50, i)] = strings.Repeat("func handle(w Writer, r *Request) error { return nil }\n", 150)
	}
	job := newBench(b, content)
	job.sh("git init -q && git add -A")
	for _, c := range []struct{ name, tool, arguments string }{
		{"glob", "glob", `{"pattern":"**/f99*.go"}`},
		{"regexp", "search", `{"pattern":"\\w+Missing\\(|TODO"}`},
		{"ignore_case", "search", `{"pattern":"missing","ignore_case":true}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if got := job.call(c.tool, c.arguments); got.Failed {
					b.Fatal(got.Text)
				}
			}
		})
	}
}
