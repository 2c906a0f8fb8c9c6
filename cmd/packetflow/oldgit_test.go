package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// TestOldestGit takes work there and back with the oldest git that the docs
// name, at both ends. .ci/install provides it.
func TestOldestGit(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("micromamba"); err != nil {
		t.Skip("only conda-forge has so old a git, and micromamba is not installed")
	}
	bin := t.TempDir()
	if err := os.Symlink(rig.Need(t, "oldest-git"), filepath.Join(bin, "git")); err != nil {
		t.Fatal(err)
	}
	path := bin + ":" + sshd.Path
	w := world.New(t, world.Options{Script: obedient, Config: "[computers.gpu-box]\nenv.PATH = \"" + path + "\"\n"})
	w.OK("controller", "stop")
	w.Env = append(w.Env, "PATH="+path)
	expect(t, w.Run("doctor"), 0, "git version 2.17")
	expect(t, w.Run("doctor", "--computer", world.Computer), 0, "git version 2.17")

	workflow(w, "look", `prompt = 'call search {"pattern": "hello"}'`)
	expect(t, w.Run("workflows", "run", "--computer", world.Computer, "look"), 0, "greeting.txt")

	w.Git(w.Repo, "tag", "v1")
	w.Git(w.Repo, "mv", "README.md", "ABOUT.md")
	w.Write("greeting.txt", "hello\n1\n2\n3\n")
	for name, flag := range map[string]string{"in-root": "--sync=false", "synced": "--sync"} {
		workflow(w, name, "allow_write = true\n"+shell("echo "+name+" >>src/add.sh; echo new >"+name))
		w.OK("workflows", "run", "--computer", world.Computer, flag, name)
		expect(t, w.Run("workflows", "diff", "last"), 0, "+"+name)
		w.OK("workflows", "apply", "last")
		if text, _ := os.ReadFile(filepath.Join(w.Repo, "src/add.sh")); !strings.HasSuffix(string(text), name+"\n") {
			t.Errorf("after %s the file has %q", name, text)
		}
		w.Git(w.Repo, "checkout", "src")
	}
	w.Git(w.Repo, "config", "user.name", "Me")
	w.Git(w.Repo, "config", "user.email", "me@example.com")
	expect(t, w.Run("workflows", "apply", "last", "--branch", "mine"), 0, "of 2 files")
	w.Write("src/add.sh", "mine\n")
	expect(t, w.Run("workflows", "apply", "last", "--conflicts"), 1, "Conflicts are left")
	w.OK("workflows", "prune", "--computer", world.Computer)
}
