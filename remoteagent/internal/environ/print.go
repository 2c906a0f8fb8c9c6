package environ

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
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
	vars   Vars
	limits *process.Limits
	// reader names the shell if it read the command from its stdin.
	reader string
}

// Print writes this process's limits and variables between two markers. Those
// are made from the word in args[0], so that a shell's echo of the command holds none.
func Print(w io.Writer, args []string) error {
	if len(args) == 0 {
		return errors.New(Subcommand + " needs a word for its marker")
	}
	var reader string
	if slices.Contains(args, fromStdin) {
		reader = process.Program(os.Getppid())
	}
	limits, _ := json.Marshal(process.OwnLimits()) // numbers always encode
	fields := append([]string{reader, string(limits)}, os.Environ()...)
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
	var found answer
	if len(fields) < 2 || json.Unmarshal([]byte(fields[1]), &found.limits) != nil {
		return answer{}, false
	}
	found.reader, found.vars = strings.TrimPrefix(fields[0], "-"), Parse(fields[2:])
	return found, true
}

var plainWord = lazy.Regexp(`^[\w/.-]+$`)

// printCommand is the line that makes a shell call Print, given the argv that
// runs this program again. It suits sh, fish and csh alike.
func printCommand(self []string, word string) string {
	words := slices.Concat(self, []string{Subcommand, word})
	if words[0] == "/proc/self/exe" { // which in a shell is the shell
		words[0] = ownPath()
	}
	for i, word := range words {
		if !plainWord().MatchString(word) {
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
