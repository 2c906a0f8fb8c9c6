package fetch

import (
	"crypto/sha256"
	"fmt"
	"path"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// isDownward reports whether a path consists of plain names alone, so that it can only lead down.
func isDownward(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." || element == ".." {
			return false
		}
	}
	return len(name) <= maxPath && !strings.ContainsRune(name, 0)
}

// safeName percent-encodes what a downward path must not hold here: the bytes
// that are not UTF-8, and the start of a name that has a meaning to git or to us.
func safeName(name string, ignoresCase bool) string {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		// With a file of this name, git takes any folder for a repository, and obeys its config.
		isHead := i == len(elements)-1 && (element == "HEAD" || ignoresCase && plainest(element) == "head")
		if isHead || isReserved(element) {
			element = fmt.Sprintf("%%%02X%s", element[0], element[1:])
		}
		elements[i] = escapeInvalid(element)
	}
	return strings.Join(elements, "/")
}

func isReserved(element string) bool {
	plain := plainest(element)
	return plain == ".git" || plain == "git~1" || strings.HasPrefix(plain, partialsPrefix)
}

// plainest is a name without what HFS+, FAT or NTFS would overlook in it.
func plainest(element string) string {
	element, _, _ = strings.Cut(element, ":")
	visible := strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return foldCase(r)
	}, element)
	return strings.TrimRight(visible, ". ")
}

func foldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

func escapeInvalid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%%%02X", text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// names gives each output a local name that no other has, as the file system compares them.
type names struct {
	ignoresCase bool
	// owners has the output that each name belongs to.
	owners map[string]string
}

func (n names) key(name string) string {
	if n.ignoresCase {
		name = strings.Map(foldCase, name)
	}
	if n.ignoresCase || runtime.GOOS == "darwin" {
		name = norm.NFD.String(name)
	}
	return name
}

func (n names) reserve(name, output string) { n.owners[n.key(name)] = output }

// choose names an output. One whose own name is taken gets a mark that follows
// from that name, and so is the same in every fetch.
func (n names) choose(output string) string {
	name := safeName(output, n.ignoresCase)
	for {
		if owner, taken := n.owners[n.key(name)]; !taken || owner == output {
			n.reserve(name, output)
			return name
		}
		extension := path.Ext(name)
		name = fmt.Sprintf("%s~%.4x%s", strings.TrimSuffix(name, extension), sha256.Sum256([]byte(output)), extension)
	}
}
