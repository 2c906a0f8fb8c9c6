package manifest

import (
	"errors"
	"io/fs"
	"maps"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/spec"
)

// Found is what a run can look up only as it goes. Each entry is added before
// it is first used, and is what a replay gets from then on. Copies of a manifest
// share the maps, so they are replaced and never changed.
type Found struct {
	// Files are nested workflows, agent types and skills, by FileName.
	Files map[string]File `json:"files,omitempty"`
	// Models are by the name that a step or a call gave.
	Models map[string]config.ScriptModel `json:"models,omitempty"`
	// Tools are those of MCP servers that jobs have been given, or that a handed-off run is expected to use.
	Tools []config.ServerTool `json:"tools,omitempty"`
	// Wanted are the names and paths of workflows that a handed-off run has paused
	// for, because the laptop had not sent them.
	Wanted []string `json:"wanted,omitempty"`
	// Answered are those of Wanted that a resume on the laptop has looked for since, whether or not it found them.
	Answered []string `json:"answered,omitempty"`
}

// FileName is the key of a scope's file in Found.Files.
func FileName(scope spec.Scope, path string) string { return string(scope) + ":" + path }

// MaxFound bounds the bytes of a run's files.
const MaxFound = 16 << 20

// Size is the bytes of the files.
func (f Found) Size() (size int) {
	for _, file := range f.Files {
		size += len(file.Data)
	}
	return size
}

// Builtins is the part that a resume keeps. A user's files are read again, but
// an upgrade of packetflow's own workflows must not repeat a run's finished jobs.
func (f Found) Builtins() Found {
	files := maps.Clone(f.Files)
	maps.DeleteFunc(files, func(name string, _ File) bool { return !strings.HasPrefix(name, FileName(spec.ScopeBuiltin, "")) })
	return Found{Files: files, Wanted: f.Wanted, Answered: f.Answered}
}

// File is the outcome of reading one. A failure is kept too, since a file that
// appears later must not change the course of a replay.
type File struct {
	Data []byte `json:"data,omitempty"`
	// Error is why it could not be read, and Absent says that it did not exist.
	Error  string `json:"error,omitempty"`
	Absent bool   `json:"absent,omitempty"`
}

// NewFile keeps what a read returned.
func NewFile(data []byte, err error) File {
	if err == nil {
		return File{Data: data}
	}
	return File{Error: err.Error(), Absent: errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)}
}

// Read returns it again. The error of an absent file is fs.ErrNotExist.
func (f File) Read() ([]byte, error) {
	if f.Error != "" {
		return nil, readError{text: f.Error, absent: f.Absent}
	}
	return f.Data, nil
}

type readError struct {
	text   string
	absent bool
}

func (e readError) Error() string { return e.text }

func (e readError) Is(target error) bool { return e.absent && target == fs.ErrNotExist }
