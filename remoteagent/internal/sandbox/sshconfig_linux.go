package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/internal/lazy"
)

var includeLine = lazy.Regexp(`(?im)^\s*include[ \t=]+(.*)`)

// adoptSSHConfig mounts the user's own copy, made in dir, on each file that the
// system's ssh_config includes. In a user namespace root's files seem to be
// nobody's, and ssh would refuse to run, and with it git fetch.
func adoptSSHConfig(dir string) {
	const folder = "/etc/ssh"
	files := []string{filepath.Join(folder, "ssh_config")}
	for i := 0; i < len(files); i++ {
		text, err := os.ReadFile(files[i])
		if err != nil {
			continue
		}
		for _, line := range includeLine().FindAllStringSubmatch(string(text), -1) {
			for pattern := range strings.FieldsSeq(line[1]) {
				pattern = strings.Trim(pattern, `"`)
				if !filepath.IsAbs(pattern) {
					pattern = filepath.Join(folder, pattern)
				}
				matches, _ := filepath.Glob(pattern)
				files = append(files, slices.DeleteFunc(matches, func(path string) bool { return slices.Contains(files, path) })...)
			}
		}
		if i > 0 { // ssh does not ask who owns the first
			mountCopy(text, dir, files[i])
		}
	}
}

// mountCopy does its best: a command that runs no ssh loses nothing without it.
func mountCopy(text []byte, dir, target string) {
	file, err := os.CreateTemp(dir, "ssh-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name()) // the mount keeps the content
	defer file.Close()
	if _, err := file.Write(text); err == nil {
		_ = unix.Mount(file.Name(), target, "", unix.MS_BIND, "")
	}
}
