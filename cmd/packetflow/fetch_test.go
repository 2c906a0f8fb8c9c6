package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// leavesFiles is a fan-out whose jobs each leave a checkpoint, a link to it, and things that a computer should not send.
var leavesFiles = "mode = 'parallel'\nfan_out = ['a', 'b c']\n" + shell(`cd "$PACKETFLOW_OUT"; mkdir ckpt .git
echo {{.item}} >ckpt/last; chmod 4755 ckpt/last; ln -s ckpt/last latest; ln -s /etc out
echo x >.git/config; mkfifo "$(printf 'p\033[2Jq')"`)

func TestFetchBringsOutputsHome(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{})
	workflow(s.World, "train", leavesFiles)
	workflow(s.World, "idle", shell("test ! -e packetflow-out"))
	workflow(s.World, "slow", shell(`echo one >"$PACKETFLOW_OUT/log"; `+awaitGate+`; echo two >>"$PACKETFLOW_OUT/log"`))
	s.Git(s.Repo, "add", ".")
	s.Git(s.Repo, "commit", "-m", "Add workflows")
	ended := s.OK(onBox("train", "--hand-off")...)
	id := world.JSON[api.Run](s.World, "workflows", "last").ID
	dir := filepath.Join(s.Repo, "packetflow-out", id, "train")

	s.play("a run that was handed off", func(s scene) {
		t := s.t
		s.Run("workflows", "prune", id, "--yes") // which keeps them
		first := s.Run(suggested(t, ended.Stderr, "workflows fetch")...)
		expect(t, first, 0, "! Fetched 6 files", "into packetflow-out/"+id, "left out: train/a/p^[[2Jq", "renamed: train/a/%2Egit/config")
		expectFile(t, filepath.Join(dir, "b c", "latest"), "b c\n")
		if info, err := os.Stat(filepath.Join(dir, "a", "ckpt", "last")); err != nil || info.Mode()&^0o755 != 0 || info.Mode()&0o100 == 0 {
			t.Errorf("the checkpoint is %v (%v)", info, err)
		}
		if status := s.Git(s.Repo, "status", "--porcelain"); status != "" {
			t.Errorf("git sees %s", status)
		}
		expect(t, s.Run("workflows", "fetch", id), 0, "Nothing new")
		expect(t, s.Run("workflows", "fetch", id, "--job", "z z"), 2, `"z z" names no job`)
		expect(t, s.Run("__complete", "workflows", "fetch", id, "--job", "a"), 0, "a\t")
		one := world.JSON[api.Fetched](s.World, "workflows", "fetch", id, "--job", "b c", "--to", "~/one")
		if one.Files != 3 || !one.Complete {
			t.Errorf("one job gave %+v", one)
		}
		expectFile(t, filepath.Join(s.Home, "one", "train", "b c", "ckpt", "last"), "b c\n")

		s.Write(filepath.Join(dir, "a", "ckpt", "last"), "edited")
		kept := s.Run("workflows", "fetch", id)
		expect(t, kept, 1, "✗ The fetch is incomplete", "kept yours: train/a/ckpt/last")
		expectFile(t, filepath.Join(dir, "a", "ckpt", "last"), "edited")
		expect(t, s.Run(suggested(t, kept.Stdout, "workflows fetch")...), 0, "Fetched 1 file into")
		expectFile(t, filepath.Join(dir, "a", "ckpt", "last"), "a\n")
	})
	s.play("the view, the session and MCP", func(s scene) {
		s.Write(filepath.Join(dir, "a", "ckpt", "last"), "edited")
		c := connectMCP(s.t, s.World, "--computer", world.Computer)
		c.refused("fetch_run", toolArgs{"runId": id}, "edited after it was fetched")
		got := c.call("fetch_run", toolArgs{"runId": id, "job": "b c"})
		if got.Get("dir").Str != filepath.Dir(dir) || got.Get("files").Int() != 3 {
			s.t.Errorf("fetch_run gave %s", got.Raw)
		}
		expect(s.t, pipeTo(s.World, "/workflows fetch "+id+"\n"), 1, "/workflows fetch "+id+" --force")
		v := openWindow(s.t, s.World, "workflows")
		v.see("train")
		v.press(terminal.Enter, "F fetch")
		v.press("F", "Overwrite 1 file of yours?", "y yes")
		v.press("y", "Fetched 1 file")
		expectFile(s.t, filepath.Join(dir, "a", "ckpt", "last"), "a\n")
	})
	s.play("prune removes what was fetched", func(s scene) {
		s.OK("workflows", "prune", id, "--yes")
		expect(s.t, s.Run("workflows", "fetch", id), 2, "no longer on its computer")
	})
	s.play("during a run", func(s scene) {
		t := s.t
		earlier := gatekeeperGroups(s.World)
		id := world.JSON[api.Run](s.World, onBox("slow", "--detach")...).ID
		awaitGatekeeper(t, s.World, earlier...)
		log := filepath.Join(s.Repo, "packetflow-out", id, "slow", "log")
		expect(t, s.Run("workflows", "fetch", id), 0, "! Fetched 1 file", "More may come")
		expectFile(t, log, "one\n")
		s.openGate()
		s.OK("workflows", "attach", id)
		expect(t, s.Run("workflows", "fetch", id), 0, "✓ Fetched 1 file")
		expectFile(t, log, "one\ntwo\n")
	})
	s.play("a sync sends none of it", func(s scene) {
		s.OK(onBox("idle", "--sync")...)
		expect(s.t, s.Run("workflows", "fetch", "last"), 2, "has no outputs")
	})
	s.play("a local run", func(s scene) {
		s.OK("workflows", "run", "train")
		s.OK("workflows", "fetch", "last", "--to", "~/local")
		expectFile(s.t, filepath.Join(s.Home, "local", "train", "a", "latest"), "a\n")
	})
}

// leaveLargeFile runs a job that leaves so many random megabytes, and returns them.
func leaveLargeFile(t *testing.T, w *world.World, megabytes string) string {
	workflow(w, "large", shell(`head -c `+megabytes+`000000 /dev/urandom >"$PACKETFLOW_OUT/file"`))
	run := world.JSON[api.Run](w, onBox("large")...)
	return readFile(t, w.Box.Home, ".packetflow", "agent", "outputs", run.ID, run.Jobs[0].ID, "file")
}

func TestAFetchGoesOnWhereItWasStopped(t *testing.T) {
	t.Parallel()
	// Three sessions leave room for one lane, and the others are refused.
	w := world.New(t, world.Options{Proxy: true, RTT: 20 * time.Millisecond, SSH: sshd.Options{Config: []string{"MaxSessions 3"}}})
	want := leaveLargeFile(t, w, "48")
	start := w.Link.Stats().Down
	var fetch *world.Process
	// stallAt returns with the link silent, once so many more megabytes have crossed it.
	stallAt := func(megabytes int64) {
		w.Link.Restore()
		for from := w.Link.Stats().Down; w.Link.Stats().Down < from+megabytes*1e6; time.Sleep(time.Millisecond) {
			if fetch.Exited() {
				t.Fatalf("the fetch ended before it could be stopped: %v", fetch.Wait())
			}
		}
		w.Link.Blackhole()
	}
	fetch = w.Terminal("workflows", "fetch", "last", "--to", "here")
	stallAt(10)
	fetch.Expect("of 48 MB, 0 of 1 file")
	fetch.Signal(os.Interrupt)
	expect(t, fetch.Wait(), 130, "packetflow workflows fetch last --to here")

	controller := world.JSON[api.Controller](w, "controller", "status").PID
	fetch = w.Start("workflows", "fetch", "last", "--to", "here", "--json")
	stallAt(10)
	w.Link.Cut()
	stallAt(10)
	if err := syscall.Kill(controller, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.Link.Restore()
	expect(t, fetch.Wait(), 0, `"complete": true`)
	if readFile(t, w.Repo, "here", "large", "file") != want {
		t.Error("other bytes came")
	}
	// Starting over at each stop would take 78 MB.
	if crossed := w.Link.Stats().Down - start; crossed > 70e6 {
		t.Errorf("%d bytes crossed the link", crossed)
	}
	if left, _ := os.ReadDir(filepath.Join(w.Repo, "here")); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestAFetchOntoAFullDiskSaysSo(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{SmallDisk: true})
	want, to := leaveLargeFile(t, w, "1"), filepath.Join(w.Home, ".packetflow", "to")
	w.Disk.Fill()
	full := w.Run("workflows", "fetch", "last", "--to", to)
	expect(t, full, 1, "the disk of "+to, "make room")
	w.Disk.Free()
	got := world.JSON[api.Fetched](w, "workflows", "fetch", "last", "--to", to)
	if got.Bytes != int64(len(want)) || strings.Contains(full.Stdout, "✓") {
		t.Errorf("with room, the fetch is %+v", got)
	}
}
