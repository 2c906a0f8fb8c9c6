package workspace

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestFilesThatNoCommitHolds(t *testing.T) {
	t.Parallel()
	const large = "head -c 2097152 /dev/zero >"
	for name, test := range map[string]struct{ script, named string }{
		"alone":        {"mkdir runs; echo 1 >runs/ckpt", "runs/ckpt (2 B)"},
		"large":        {"echo b >a; echo x >x.log; " + large + "model.log", "model.log (2.0 MiB), x.log (2 B)"},
		"small":        {"echo b >a; echo x >x.log", ""},
		"own rule":     {"echo mine >>.gitignore; " + large + "mine", "mine (2.0 MiB)"},
		"setup's":      {"true", ""},
		"in setup's":   {"sleep 0.05; echo 1 >made/ckpt", "made/ckpt (2 B)"},
		"dated back":   {"sleep 0.05; echo 1 >made/ckpt; touch -t 200001010000 made/ckpt", "made/ckpt (2 B)"},
		"caches":       {"mkdir -p runs/__pycache__ runs/t; " + large + "runs/__pycache__/x; " + large + "runs/t/CACHEDIR.TAG", ""},
		"refused name": {"mkdir -p x/.git; echo 1 >x/.git/notes", "x/.git/notes (2 B)"},
		"odd name":     {`echo 1 >"$(printf 'a\n\377.log')"`, `"a\n\xff.log" (2 B)`},
		"submodule":    {"echo 1 >sub/inner.tmp", "sub/inner.tmp (2 B)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			root := c.project(`echo a >a; printf 'runs\nmade\n*.log\n' >.gitignore
				printf '[worktree]\nsetup = "mkdir made; echo 1 >made/tool"\n' >.packetflow.toml
				git init -q sub; (cd sub; echo '*.tmp' >.gitignore; git add .; git commit -qm sub)`)
			change := c.write(root, "j1", test.script)
			equal(t, "left out", change.LeftOut, test.named)
			equal(t, "a warning", strings.Contains(c.heard(), "stay in "+change.Worktree+": "+test.named), test.named != "")
			must(t, c.MarkFetched(t.Context(), "wf_1", change.Commit))

			list, err := c.Prune(t.Context(), jobs.Prune{Remove: true})
			must(t, err)
			mentions(t, list[0].LeftOut, test.named)
			equal(t, "kept", exists(change.Worktree), test.named != "")
			c.prune(jobs.Prune{Remove: true, Force: true})
			equal(t, "kept by force", exists(change.Worktree), false)
		})
	}
}

func TestWhatAFilterStripsFromAJobsFilesIsKept(t *testing.T) {
	t.Parallel()
	for script, named := range map[string]string{
		"echo OUTPUT >>n.ipynb": "n.ipynb (12 B)",
		"echo cell >>n.ipynb; yes OUTPUT | head -c 2097152 >>n.ipynb": "n.ipynb (2.0 MiB)",
		"seq 300000 >>n.ipynb": "",
		"touch n.ipynb x.rot":  "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			c := newComputer(t)
			root := c.project(`printf '*.ipynb filter=strip\n*.rot filter=rot\n' >.gitattributes; echo cell >n.ipynb; echo hello >x.rot
				git config filter.strip.clean 'grep -v ^O'
				git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'`)
			change := c.write(root, "j1", "sleep 0.05; "+script)
			equal(t, "left out", change.LeftOut, named)
			must(t, c.MarkFetched(t.Context(), "wf_1", change.Commit))
			c.prune(jobs.Prune{Remove: true})
			equal(t, "kept", exists(change.Worktree), named != "")
		})
	}
}

func TestClosedFilesInACacheFolderAreCommitted(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project("echo a >a")
	change := c.write(root, "j1", "mkdir -p .cache/out; echo 1 >.cache/out/f; chmod 0 .cache/out/f .cache/out")
	equal(t, "files", c.files(root, change), "A .cache/out/f")
	mentions(t, c.heard(), "made readable, so that it is not lost: .cache/out, .cache/out/f")
}
