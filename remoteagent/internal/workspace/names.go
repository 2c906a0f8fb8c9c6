package workspace

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A file's name is bytes, and JSON replaces those that are not UTF-8. Such a
// name crosses the link, and is stored, in quotes and with escapes, as git
// prints it. Every other name stays as it is.

func quoteName(name string) string {
	if utf8.ValidString(name) && unquoteName(name) == name {
		return name
	}
	return strconv.Quote(name)
}

func unquoteName(text string) string {
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	name, err := strconv.Unquote(text)
	if err != nil || quoteName(name) != text {
		return text
	}
	return name
}

// names is a list of paths that keeps their bytes in JSON.
type names []string

func (n names) MarshalJSON() ([]byte, error) { return json.Marshal(mapNames(n, quoteName)) }

func (n *names) UnmarshalJSON(data []byte) error {
	var quoted []string
	err := json.Unmarshal(data, &quoted)
	*n = mapNames(quoted, unquoteName)
	return err
}

// shownName is a path for a message.
func shownName(path string) string {
	if strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return quoteName(path)
}

// someFiles is some for paths, which may hold any bytes.
func someFiles(paths []string) string { return some(mapNames(paths, shownName)) }
