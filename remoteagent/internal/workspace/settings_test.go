package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestSettingsAsPeopleSaveThem(t *testing.T) {
	const clean = "[worktree]\nlink = [\"data/\", \"./my déjà\"]\ncopy = [\".env\"]\nsetup = '''\nmake\nmake test\n'''\n"
	for _, text := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
		got, err := parseSettings(text)
		must(t, err)
		equal(t, text, fmt.Sprintf("%q", got), `{["data" "my déjà"] [".env"] "make\nmake test"}`)
	}
	for text, want := range map[string]string{
		"[worktree]\nlinks = []":                `unknown key "worktree.links"`,
		"setup = 'x'":                           "under [worktree]",
		"[worktree]\nlink = 'data'":             "line 2",
		"[worktree]\nlink = ['../x']":           "inside the project",
		"[worktree]\nlink = ['/data']":          "inside the project",
		"[worktree]\nlink = ['~/data']":         "inside the project",
		"[worktree]\nlink = ['']":               "inside the project",
		"[worktree]\ncopy = ['a/.GIT/config']":  "outside .git",
		"[worktree]\ncopy = ['[']":              "not a valid pattern",
		"[worktree]\ncopy = ['a']\nlink=['a/']": "both link and copy",
		"\xff\xfe[\x00w\x00":                    "save it as UTF-8",
	} {
		_, err := parseSettings(text)
		refused(t, err, want)
	}
}

func TestIgnoredFilesComeInAndStayOutOfTheCommit(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`printf 'data/\n.env\nbuilt/\nmodels/*\n!.gitkeep\nlocal/\n' >.gitignore
		mkdir -p data models pkg/a/local; echo rows >data/rows; echo KEY=1 >.env; echo w >models/w
		touch models/.gitkeep pkg/a/a; echo l >pkg/a/local/l
		printf '[worktree]\nlink = ["data", "models", "absent"]\ncopy = [".env", "pkg/*/local"]\n' >.packetflow.toml
		printf 'setup = "mkdir built; cp .env built/x"' >>.packetflow.toml`)
	before := c.state(root)
	out, change := c.job(specOf(root, "j1", jobs.ModeWorktree),
		"cat data/rows built/x models/w pkg/a/local/l; git status --porcelain; echo KEY=2 >.env; rm .gitignore")
	equal(t, "content", out, "rows\nKEY=1\nw\nl")
	equal(t, "files", c.files(root, *change), "D .gitignore")
	equal(t, "checkout", c.state(root), before)
	mentions(t, c.heard(), "names absent, which is not in")

	verifier := specOf(root, "j2", jobs.ModeRead)
	verifier.Workspace.Dirs = []string{change.Worktree}
	equal(t, "a verifier's links", fmt.Sprint(c.start(verifier).Place.Linked), fmt.Sprint([]string{root + "/data", root + "/models/w"}))
}

func TestGoModule(t *testing.T) {
	t.Parallel()
	rig.Need(t, "go")
	c := newComputer(t)
	root := c.project(`mkdir app lib; echo go.work >.gitignore; printf '[worktree]\ncopy = ["go.work"]' >.packetflow.toml
		printf 'go 1.22\nuse ./app\nuse ./lib\n' >go.work
		printf 'module app\ngo 1.22\n' >app/go.mod; printf 'module lib\ngo 1.22\n' >lib/go.mod
		printf 'package lib\nconst Name = "root"\n' >lib/lib.go
		printf 'package main\nimport "lib"\nfunc main() { println(lib.Name) }\n' >app/main.go`)
	cache, err := os.UserCacheDir() // building the runtime anew takes many seconds
	must(t, err)
	c.env = append(c.env, "GOWORK="+root+"/go.work", "GOTOOLCHAIN=local", "GOPROXY=off", "GOCACHE="+filepath.Join(cache, "go-build"))
	out, _ := c.job(specOf(root, "j1", jobs.ModeWorktree), `printf 'package lib\nconst Name = "worktree"\n' >lib/lib.go; go run ./app`)
	equal(t, "the code that ran", out, "worktree")
}

func TestNpmWorkspacesWithLinkedModules(t *testing.T) {
	t.Parallel()
	rig.Need(t, "npm")
	c := newComputer(t)
	c.env = append(c.env, "npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
	root := c.project(`mkdir -p packages/lib; echo node_modules/ >.gitignore; printf '[worktree]\nlink = ["node_modules"]' >.packetflow.toml
		echo '{"name": "app", "workspaces": ["packages/*"], "scripts": {"test": "which-lib && node test.js"}}' >package.json
		echo 'console.log(require("@app/lib"), require("dep"))' >test.js
		cd packages/lib
		echo '{"name": "@app/lib", "version": "1.0.0", "bin": {"which-lib": "cli.js"}}' >package.json
		echo 'module.exports = "root"' >index.js; printf '#!/usr/bin/env node\nconsole.log(require("./"))' >cli.js
		cd ../..; npm install --silent
		mkdir node_modules/dep node_modules/.cache; echo 'module.exports = "dep"' >node_modules/dep/index.js`)
	before := c.state(root)
	out, change := c.job(specOf(root, "j1", jobs.ModeWorktree),
		`echo 'module.exports = "worktree"' >packages/lib/index.js; npm test --silent; mkdir node_modules/.cache`)
	equal(t, "the code that ran", out, "worktree\nworktree dep")
	equal(t, "files", c.files(root, *change), "M packages/lib/index.js")
	equal(t, "checkout", c.state(root), before)
}

func TestPythonEditableInstall(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	c := newComputer(t)
	// A version manager finds its Python through the real home.
	python := c.sh(c.home, "python3 -c 'import sys; print(sys.executable)'", "HOME="+os.Getenv("HOME"))
	root := c.project(`printf '.venv/\n__pycache__/\n' >.gitignore; printf '[worktree]\nlink = [".venv"]' >.packetflow.toml
		mkdir -p src/app flat/tool tests; echo 'name = "root"' | tee src/app/__init__.py >flat/tool/__init__.py
		echo 'import app, tool; print(app.name, tool.name)' >tests/run.py
		'` + python + `' -m venv --without-pip .venv; site=$(echo .venv/lib/python*/site-packages)
		echo "$PWD/src" >$site/__editable__.app.pth
		echo "MAPPING: dict[str, str] = {'tool': '$PWD/flat/tool'}" >$site/__editable___tool_finder.py`)
	out, change := c.job(specOf(root, "j1", jobs.ModeWorktree),
		`echo 'name = "worktree"' | tee src/app/__init__.py >flat/tool/__init__.py; .venv/bin/python tests/run.py`)
	equal(t, "the code that ran", out, "worktree worktree")
	equal(t, "files", c.files(root, *change), "M flat/tool/__init__.py M src/app/__init__.py")

	verifier := specOf(root, "j2", jobs.ModeRead)
	verifier.Workspace.Dirs = []string{change.Worktree}
	out, _ = c.job(verifier, ".venv/bin/python tests/run.py")
	equal(t, "the code that a verifier ran", out, "worktree worktree")

	synced, _ := c.syncTo(c, root, root, "wf_2")
	spec := specOf(synced, "j3", jobs.ModeWorktree)
	spec.Run = "wf_2"
	out, _ = c.job(spec, `echo 'name = "synced"' >src/app/__init__.py; .venv/bin/python tests/run.py`)
	equal(t, "the code that ran after a sync", out, "synced root")
}
