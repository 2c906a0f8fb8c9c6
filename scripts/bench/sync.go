package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// syncFiles is the size of the checkout that is synced.
const syncFiles = 10_000

// editAndSync times a run whose one step must find a line that was just added on the laptop.
func (l *lab) editAndSync() sample {
	dir := l.checkout(l.units(syncFiles))
	path := l.define("last-line.toml", toml(shellStep("tail -n 1 "+fileName(0))))
	cost, _ := l.workflows(dir, outcome{1, edit(dir)}, "run", "--computer", farCopy, "--sync", path)
	return cost
}

// editAndRsync times rsync on the same checkout, with these options for ssh. It leaves out .git, which only makes it faster.
func (l *lab) editAndRsync(options ...string) sample {
	dir := l.checkout(l.units(syncFiles))
	mirror := filepath.Join(l.box.Home, "mirror")
	line := edit(dir)
	ssh := strings.Join(append(l.sshCommand(), options...), " ")
	cost, _ := l.time(dir, "rsync", "-a", "--exclude=/.git", "--rsh", ssh, "./", l.box.Host+":"+mirror)
	text, err := os.ReadFile(filepath.Join(mirror, fileName(0)))
	expect(err == nil && strings.HasSuffix(string(text), line), "rsync did not bring the edit: %v", err)
	return cost
}

func (l *lab) coldRsync() sample { return l.editAndRsync() }

func (l *lab) warmRsync() sample { return l.editAndRsync("-S", l.controlPath()) }

func syncEdit(l *lab) {
	medians(1, l.editAndSync, l.warmRsync)
	cost := medians(l.few(), l.editAndSync, l.coldRsync, l.withoutLogin(l.warmRsync))
	work := fmt.Sprintf("`--sync` after a one-line edit in %s files", count(l.units(syncFiles)))
	l.reportAgainst(work, 2, "`rsync -a`", cost[0], cost[1], cost[0].withCPU())
	l.note("↳ `rsync -a`", fmt.Sprintf("%s, %s sent", cost[1], size(cost[1].sent)))
	l.note("↳ the same over ControlMaster", cost[2].String())
	l.reportBytes("All that is sent in that `--sync` and its run", 50_000, cost[0].sent)
}
