package spec

import (
	"embed"
	"io/fs"
)

// This is the allowlist. Built-in scripts are trusted, so each file is named
// here and none is matched by a pattern. A script is NAME.workflow.js.
//
//go:embed builtin/best-of.workflow.js
//go:embed builtin/fix.toml
//go:embed builtin/migrate.workflow.js
//go:embed builtin/review-changes.workflow.js
//go:embed builtin/review.toml
//go:embed builtin/survey.toml
var builtins embed.FS

// Builtins returns the workflows that ship with packetflow.
func Builtins() Layer {
	files, err := fs.Sub(builtins, "builtin")
	if err != nil {
		panic(err) // only an invalid constant could cause it
	}
	return Layer{Scope: ScopeBuiltin, FS: files}
}
