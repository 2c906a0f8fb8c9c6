package world

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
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
