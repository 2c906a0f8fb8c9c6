package api

import "strings"

// unescape takes a backslash pair first, so that `\\u003c` stays as it is.
var unescape = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// Legible is JSON for a person or a model to read. It undoes the escapes of <,
// > and & that encoding/json adds, even to a RawMessage, for the sake of HTML.
func Legible(encoded []byte) string { return unescape.Replace(string(encoded)) }
