// Package tomlpos finds the line of a key in a valid TOML document. The
// decoder keeps one position for all the tables of an array, which is too few.
package tomlpos

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/internal/lazy"
)

// A Statement is a table header or a key with its value.
// Its Line is one-based, and 0 when nothing was found.
type Statement struct {
	Line int
	Text string
}

// LineOf returns the line of the nth (one-based) occurrence of mark,
// or the statement's first line if there is none.
func (s Statement) LineOf(mark string, n int) int {
	parts := strings.SplitAfter(s.Text, mark)
	if n < 1 || n >= len(parts) {
		return s.Line
	}
	return s.Line + strings.Count(strings.Join(parts[:n], ""), "\n")
}

// Find returns the first statement that shares the most of path, in which an
// array of tables is followed by an index: phases, 0, steps, 2, prompt.
func Find(doc string, path []string) Statement {
	var (
		best    Statement
		longest int
		table   []string
		lengths = map[string]int{} // of the arrays of tables so far, by path
	)
	for statement := range statements(doc) {
		var discard struct{}
		meta, err := toml.Decode(statement.Text, &discard)
		if err != nil || len(meta.Keys()) == 0 {
			continue
		}
		// An inline table's own key is the shortest of its statement.
		key := slices.MinFunc(meta.Keys(), func(a, b toml.Key) int { return len(a) - len(b) })
		full := slices.Concat(table, key)
		if strings.HasPrefix(statement.Text, "[") {
			table = nil
			for i, part := range key {
				table = append(table, part)
				id := toml.Key(table).String()
				if i == len(key)-1 && strings.HasPrefix(statement.Text, "[[") {
					lengths[id]++
				}
				if lengths[id] > 0 {
					table = append(table, strconv.Itoa(lengths[id]-1))
				}
			}
			full = table
		}
		shared := 0
		for shared < min(len(full), len(path)) && full[shared] == path[shared] {
			shared++
		}
		if shared > longest {
			best, longest = statement, shared
		}
	}
	return best
}

// token matches whatever decides where a statement ends.
var token = lazy.Regexp(`(?s)"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\n]*|[\[\]{}\n]`)

func statements(doc string) iter.Seq[Statement] {
	return func(yield func(Statement) bool) {
		doc += "\n"
		line, start, depth := 1, 0, 0
		for _, at := range token().FindAllStringIndex(doc, -1) {
			switch c := doc[at[0]]; {
			case c == '[' || c == '{':
				depth++
			case c == ']' || c == '}':
				depth--
			case c == '\n' && depth == 0:
				text := doc[start:at[1]]
				if !yield(Statement{line, strings.TrimSpace(text)}) {
					return
				}
				line, start = line+strings.Count(text, "\n"), at[1]
			}
		}
	}
}
