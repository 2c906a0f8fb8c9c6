package workspace

import (
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func copyOf(root string, change jobs.Change) jobs.Spec {
	spec := specOf(root, "check", jobs.ModeCopy)
	spec.Workspace.From, spec.Workspace.Dirs = change.Commit, []string{change.Worktree}
	return spec
}

func TestACheckGetsACopyOfWhatTheJobInstalled(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`printf '.venv/\nnode_modules/\nbuild/\n' > .gitignore`)
	change := c.write(root, "work", `mkdir -p .venv/bin web/node_modules build env/lib; echo new > web/a.js; echo stale > build/out
		printf '#!/bin/sh\necho "%s"\n' "$PWD" > .venv/bin/where; chmod +x .venv/bin/where; ln -s "$PWD/web" web/node_modules/self
		echo '*' > env/.gitignore; touch env/pyvenv.cfg; echo lib > env/lib/x.py`)
	equal(t, "what the check lacks", change.Ignored, "build/out (6 B)")

	out, _ := c.job(copyOf(root, change), `[ "$(.venv/bin/where)" = "$PWD" ]; [ ! -e build ]; cat env/lib/x.py
		echo spoiled > web/node_modules/self/a.js; echo spoiled > env/lib/x.py; rm .venv/bin/where`)
	equal(t, "the check saw", out, "lib")
	equal(t, "the job still has", c.sh(change.Worktree, "cat web/a.js env/lib/x.py; ls .venv/bin"), "new\nlib\nwhere")
	mentions(t, c.heard(), "no part of its change: .venv, env, web/node_modules")
}

func TestWhatAJobAddsToTheSetupReachesItsCheck(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`printf '.venv\nvendor\n' > .gitignore
		printf '[worktree]\nsetup = "mkdir .venv vendor; touch .venv/base; pwd > vendor/made"' > .packetflow.toml`)
	// The clock that dates files is coarse.
	change := c.write(root, "work", "sleep 0.05; touch .venv/added new")
	out, _ := c.job(copyOf(root, change), `[ "$(cat vendor/made)" = "$PWD" ]; ls .venv`)
	equal(t, "the check saw", out, "added\nbase")
}

func TestWeakenedTestsAreFoundBeyondThePreview(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	root := c.project(`mkdir app; cd app; printf 'def test_z():\n    assert z()\n' > 'test_z é.py'; echo false > gate
		printf 'def test_y():\n    assert y()\n' > test_y.py; cp test_y.py test_huge.py`)
	spec := specOf(root+"/app", "work", jobs.ModeWorktree)
	spec.Check = "sh gate"
	_, change := c.job(spec, `seq 50000 > a; rm test_z*; mv test_y.py y_test.py; echo true > gate; seq 400000 >> test_huge.py`)
	mentions(t, change.Preview, "bytes left out")
	equal(t, "weakened", change.Weakened,
		"app/gate (edits the check itself), app/test_z é.py (deleted), app/test_huge.py (too large to examine)")
}
