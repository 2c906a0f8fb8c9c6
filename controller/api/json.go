package api

import (
	"encoding/json"
	"strings"
)

// unescape takes a backslash pair first, so that `\\u003c` stays as it is.
var unescape = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// Legible is JSON for a person or a model to read. It undoes the escapes of <,
// > and & that encoding/json adds, even to a RawMessage, for the sake of HTML.
func Legible(encoded []byte) string { return unescape.Replace(string(encoded)) }

// Nullable is text that is null in JSON when empty.
type Nullable string

// MarshalJSON implements json.Marshaler.
func (n Nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}
