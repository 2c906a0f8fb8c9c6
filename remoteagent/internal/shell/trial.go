package shell

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxLog bounds the log of a failed check. Escaped as JSON it may have twice that.
	maxLog = 4 << 20
	// lastLines is how far from the end a shell's complaint may stand.
	lastLines = 12
	// notFound is the exit of a shell that found no such command.
	notFound = 127
)

// trial reads the output of a check.
type trial struct {
	jobs.Trial
	// dir is where the check runs, and script the file that holds its command.
	dir, script string
	log         ends
	failures    failures
}

func newTrial(kind jobs.Trial, dir, script string) *trial {
	return &trial{Trial: kind, dir: dir, script: script, log: ends{headSize: maxLog / 2, tailSize: maxLog / 2}}
}

var (
	// lacksProgram is how make passes on a shell's 126 or 127, and how Python says that it has no such runner.
	lacksProgram = lazy.Regexp(`^\S*make(\[\d+\])?: \*\*\* .* 12[67]$|^\S*python[\d.]*: No module named (pytest|nose2?|tox|nox|coverage)$`)
	badSyntax    = lazy.Regexp(`(?i)syntax error|parse error|unexpected EOF|unmatched`)
	// lookedFor finds the file in a complaint. It goes by the colons, since the words may be translated.
	lookedFor = lazy.Regexp(`(?i)^.*no such file or directory: (\S+)$|^.*(?:can't|cannot) open ([^\s:]+)|` +
		`(?:^|: |[‘'])([^:‘']+?)[’']?: [^:]+$`)
	fromShell = lazy.Regexp(`^\S*sh: `)
)

// explain adds its findings to the result of a check that failed.
func (t *trial) explain(result *jobs.Result) {
	command := result.Commands[0]
	found := &jobs.Findings{Failed: t.failures.failed, More: t.failures.more}
	if t.log.total > maxTail {
		found.Log, found.Excerpt = plain(t.log.text(maxLog)), t.failures.excerpt.String()
		escaped, _ := json.Marshal(found.Log) // a string always encodes
		if len(escaped) > 2*maxLog {
			found.Log = jobs.Clip(found.Log, maxLog/4)
		}
	}
	result.Findings = found
	if len(found.Failed) > 0 {
		return // tests have run
	}
	end := strings.Split(strings.TrimSpace(plain(command.Tail)), "\n")
	end = end[max(len(end)-lastLines, 0):]
	lacks := command.Exit == notFound || slices.ContainsFunc(end, lacksProgram().MatchString)
	if lacks && t.MayLackFile {
		found.Missing = t.missingFile(end)
	}
	if t.Base && found.Missing == "" && (lacks || slices.ContainsFunc(end, t.faultsSyntax)) {
		result.Error.Code = jobs.CodeFailed
	}
}

// faultsSyntax reports whether a line is the shell's complaint about the check's own
// text, and not about a file of the project, which the task may be to mend.
func (t *trial) faultsSyntax(line string) bool {
	return (strings.HasPrefix(line, t.script) || strings.HasPrefix(line, "(eval):")) && badSyntax().MatchString(line)
}

// missingFile is the file of the project that these lines complain of, if it is really not there.
func (t *trial) missingFile(lines []string) string {
	for _, line := range slices.Backward(lines) {
		match := lookedFor().FindStringSubmatch(line)
		if match == nil || lacksProgram().MatchString(line) {
			continue
		}
		name := match[1] + match[2] + match[3]
		// A bare name is looked up on the PATH, unless a shell was to read it.
		isScript := fromShell().MatchString(line) && slices.Contains([]string{".sh", ".bash", ".zsh"}, filepath.Ext(name))
		isPath := isScript || strings.Contains(name, "/")
		name = strings.TrimPrefix(name, t.dir+"/")
		_, err := os.Lstat(filepath.Join(t.dir, name))
		if isPath && filepath.IsLocal(name) && errors.Is(err, fs.ErrNotExist) {
			return filepath.Clean(name)
		}
	}
	return ""
}
