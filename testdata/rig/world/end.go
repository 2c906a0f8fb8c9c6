package world

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Processes gives the command line, by pid, of each live process whose HOME is
// one of homes. That finds daemons too, which are nobody's children. Only root
// may read a deputy's environment, so that is known by its folder.
func Processes(homes ...string) map[int]string {
	found := map[int]string{}
	note := func(pid int, args string, words []string) {
		livesIn := func(home string) bool {
			return slices.Contains(words, "HOME="+home) || strings.Contains(args, " serve --home "+home+"/")
		}
		if slices.ContainsFunc(homes, livesIn) {
			found[pid] = args
		}
	}
	if runtime.GOOS != "linux" {
		table, _ := exec.Command("ps", "-AEww", "-o", "pid=,command=").Output()
		for line := range strings.Lines(string(table)) {
			words := strings.Fields(line)
			pid, _ := strconv.Atoi(words[0])
			note(pid, strings.Join(words[1:], " "), words)
		}
		return found
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			note(pid, strings.ReplaceAll(string(args), "\x00", " "), strings.Split(string(env), "\x00"))
		}
	}
	return found
}

// Processes gives the live processes of the laptop and of gpu-box.
func (w *World) Processes() map[int]string {
	if w.Box == nil {
		return Processes(w.Home)
	}
	return Processes(w.Home, w.Box.Home)
}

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
