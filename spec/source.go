package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Scope says where a workflow came from.
type Scope string

// The scopes, as they appear in a run's JSON.
const (
	ScopePath          Scope = "path"
	ScopeInline        Scope = "inline"
	ScopeProject       Scope = "project"
	ScopeRemoteProject Scope = "remote-project"
	ScopeUser          Scope = "user"
	ScopeBuiltin       Scope = "builtin"
)

// Kind is a workflow's language.
type Kind string

// The two languages.
const (
	KindTOML   Kind = "toml"
	KindScript Kind = "script"
)

// Source is a workflow's file, not yet parsed.
type Source struct {
	Name  string
	Scope Scope
	Kind  Kind
	// Path is for people to read. A built-in has none.
	Path string
	// Data is the file as saved; Text decodes it.
	Data []byte
}

// SHA256 returns the hash of Data in hexadecimal.
func (s Source) SHA256() string {
	sum := sha256.Sum256(s.Data)
	return hex.EncodeToString(sum[:])
}

// ClaudeCompatible reports whether this is a script under .claude/workflows,
// which gets the defaults that scripts written for Claude Code expect.
func (s Source) ClaudeCompatible() bool {
	return s.Kind == KindScript && strings.Contains("/"+s.Path, "/"+claudeFolder+"/")
}

func (s Source) checkSize() error {
	limit := MaxFileSize
	if s.Kind == KindScript {
		limit = MaxScriptSize
	}
	if len(s.Data) > limit {
		return &Error{Path: s.Path, Err: tooLarge("the file", limit)}
	}
	return nil
}

// IsPath reports whether an argument is a file's path rather than a name.
func IsPath(arg string) bool {
	return strings.Contains(arg, "/") || kindOf(arg) != ""
}

func kindOf(path string) Kind {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".toml":
		return KindTOML
	case ".js", ".mjs":
		return KindScript
	}
	return ""
}

// ReadPath reads the workflow at an explicit path on this machine.
func ReadPath(path string) (Source, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Source{}, fmt.Errorf("cannot read the workflow: %w", err)
	}
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), ".workflow")
	source := Source{Name: name, Scope: ScopePath, Kind: kindOf(path), Path: path}
	if source.Kind == "" {
		return Source{}, &Error{Path: path, Err: errors.New("a workflow file ends in .toml, or in .js for a script")}
	}
	source.Data, err = readBounded(path)
	if err != nil {
		return Source{}, fmt.Errorf("cannot read the workflow: %w", err)
	}
	if err := source.checkSize(); err != nil {
		return Source{}, err
	}
	return source, nil
}

// DirLayer returns the layer of a project or home folder on this machine.
// Unlike os.DirFS it neither reads a huge file whole nor waits on a pipe.
func DirLayer(scope Scope, dir string) Layer {
	return Layer{Scope: scope, FS: localFS{os.DirFS(dir), dir}, Dir: dir}
}

type localFS struct {
	fs.FS
	dir string
}

func (l localFS) ReadFile(name string) ([]byte, error) {
	return readBounded(filepath.Join(l.dir, name))
}

// readBounded reads just enough of a file to tell that it is too large.
func readBounded(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &Error{Path: path, Err: errors.New("not a regular file")}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}
