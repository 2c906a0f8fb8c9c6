package environ

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// Subcommand is the argument with which the program must call Print. A login
// shell is asked to run this program and not env, which hosts keep in
// different places, and which may lack -0.
const Subcommand = "environment"

// fromStdin is a last argument that only the copy of the command on a shell's
// stdin has.
const fromStdin = "stdin"

// answer is what a shell made Print say.
type answer struct {
	vars Vars
	// reader names the shell if it read the command from its stdin.
	reader string
}

// Print writes this process's variables between two markers. They are made
// from the word in args[0], so that a shell's echo of the command holds none.
func Print(w io.Writer, args []string) error {
	if len(args) == 0 {
		return errors.New(Subcommand + " needs a word for its marker")
	}
	var reader string
	if slices.Contains(args, fromStdin) {
		reader = process.Program(os.Getppid())
	}
	fields := append([]string{reader}, os.Environ()...)
	_, err := io.WriteString(w, marker(args[0])+strings.Join(fields, "\x00")+marker(args[0]))
	return err
}

func marker(word string) string { return word + "-" + word }

// findAnswer picks what Print wrote out of all that a shell's rc files did.
func findAnswer(output []byte, word string) (answer, bool) {
	parts := bytes.Split(output, []byte(marker(word)))
	if len(parts) < 3 {
		return answer{}, false
	}
	fields := strings.Split(string(parts[1]), "\x00")
	return answer{reader: strings.TrimPrefix(fields[0], "-"), vars: Parse(fields[1:])}, true
}

var plainWord = regexp.MustCompile(`^[\w/.-]+$`)

// printCommand is the line that makes a shell call Print, given the argv that
// runs this program again. It suits sh, fish and csh alike.
func printCommand(self []string, word string) string {
	words := slices.Concat(self, []string{Subcommand, word})
	if words[0] == "/proc/self/exe" { // which in a shell is the shell
		words[0] = ownPath()
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	// The leading space keeps the line out of a history file.
	return " " + strings.Join(words, " ")
}

// ownPath names this program on Linux, even if its file has been removed.
func ownPath() string {
	path, _ := os.Executable()
	if _, err := os.Stat(path); err != nil {
		return fmt.Sprintf("/proc/%d/exe", os.Getpid())
	}
	return path
}
