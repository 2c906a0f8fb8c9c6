package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// projectFiles is the size of the main project, whose files have 10 kB each. Those of other checkouts have 1 kB.
const projectFiles = 400

func fileName(i int) string { return fmt.Sprintf("src/p%03d/file%05d.txt", i/20, i) }

// repository makes a checkout on the laptop. File 7 alone holds "needle".
func (l *lab) repository(name string, files int) string {
	dir := filepath.Join(l.home, name)
	lines := 20
	if name == "project" {
		lines = 200
	}
	for i := range files {
		var text strings.Builder
		for line := range lines {
			fmt.Fprintf(&text, "%-49s\n", fmt.Sprintf("line %d of file %d in %s is %x", line, i, name, uint32(i*200+line)*2654435761))
		}
		if i == 7 {
			text.WriteString("needle\n")
		}
		write(filepath.Join(dir, fileName(i)), text.String())
	}
	l.exec(dir, "git", "init", "--quiet", "--initial-branch=main")
	l.exec(dir, "git", "add", ".")
	l.exec(dir, "git", "commit", "--quiet", "--message=Start")
	l.age(dir, files)
	return dir
}

// age makes a checkout like one that has been in use. For as long as files are
// no older than the index, git reads every one of them to see if it has changed.
func (l *lab) age(dir string, files int) {
	earlier := time.Now().Add(-time.Hour)
	for i := range files {
		must(os.Chtimes(filepath.Join(dir, fileName(i)), earlier, earlier))
	}
	l.exec(dir, "git", "update-index", "--refresh")
}

// checkout is a repository of so many files, made on first use.
func (l *lab) checkout(files int) string {
	name := fmt.Sprint("files", files)
	if _, err := os.Stat(filepath.Join(l.home, name)); err != nil {
		return l.repository(name, files)
	}
	return filepath.Join(l.home, name)
}

// edit adds a line to a checkout's first file, and returns it.
func edit(dir string) string {
	path := filepath.Join(dir, fileName(0))
	line := fmt.Sprintln("edited at", time.Now().UnixNano())
	text, err := os.ReadFile(path)
	must(err)
	write(path, string(text)+line)
	return line
}
