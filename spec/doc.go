// Package spec says what a workflow is: the TOML schema, a script's meta,
// prompt templates, the verdict contract, and where a name is looked up.
// It runs nothing.
package spec
