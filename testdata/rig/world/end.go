package world

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// end stops the daemons as a shutdown would, and expects the rest to follow.
func (w *World) end() {
	if w.Link != nil {
		w.Link.Restore()
	}
	if output, err := w.Command("controller", "stop").CombinedOutput(); err != nil {
		w.t.Errorf("controller stop: %v\n%s", err, output)
	}
	told := map[int]bool{}
	left := w.Processes()
	for limit := time.Now().Add(30 * time.Second); len(left) > 0 && time.Now().Before(limit); left = w.Processes() {
		for pid, args := range left {
			if (strings.Contains(args, " serve ") || strings.Contains(args, " keep-deputy ")) && !told[pid] {
				told[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	for pid, args := range left {
		w.t.Errorf("process %d was left behind: %s", pid, args)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	w.checkLogs()
}

// checkLogs looks for races in the daemons' logs, and shows them after a failure.
func (w *World) checkLogs() {
	patterns := []string{filepath.Join(w.State, "*.log"), filepath.Join(w.State, "*", "*.log")}
	if w.Box != nil {
		agent := filepath.Join(w.Box.Home, ".packetflow", "agent")
		patterns = append(patterns, filepath.Join(agent, "*.log"), filepath.Join(agent, "deputy", "*", "*.log"))
	}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			log, _ := os.ReadFile(path)
			if strings.Contains(string(log), "DATA RACE") {
				w.t.Fail()
			}
			if len(log) > 0 && w.t.Failed() {
				w.t.Logf("%s:\n%s", path, log)
			}
		}
	}
}
