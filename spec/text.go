package spec

import (
	"errors"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes a file as editors save it: UTF-8, or UTF-16 with a byte order
// mark. The mark is dropped and CRLF becomes LF.
func Text(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		line := lineAt(string(decoded), len(decoded)) // decoding has stopped at the fault
		return "", &Error{Line: line, Err: errors.New("the text is not valid UTF-8; save the file as UTF-8")}
	}
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), nil
}
