package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/spec/internal/tomlpos"
)

// document is a TOML file being read. It keeps the first fault, so that
// readers need not check each key.
type document struct {
	text string
	meta toml.MetaData
	err  error
}

// table reads one TOML table strictly. Decoding into a struct would match
// keys in any case, and blame the last step for a fault in any of them.
type table struct {
	doc    *document
	path   []string // keys and array indexes from the root
	where  string   // opens each message
	values map[string]toml.Primitive
}

func openDocument(data []byte) (table, error) {
	text, err := Text(data)
	if err != nil {
		return table{}, err
	}
	root := table{doc: &document{text: text}}
	root.doc.meta, err = toml.Decode(text, &root.values)
	var syntax toml.ParseError
	if errors.As(err, &syntax) {
		message := "not valid TOML: " + syntax.Message
		if strings.Contains(message, "escape") {
			message += "; text between ''' and ''' keeps its backslashes"
		}
		return table{}, &Error{Line: syntax.Position.Line, Err: errors.New(message)}
	}
	return root, err
}

func (t table) locate(key string) tomlpos.Statement {
	return tomlpos.Find(t.doc.text, append(slices.Clip(t.path), key))
}

// fail records a fault at the key, or at the table if it lacks the key.
func (t table) fail(key, format string, args ...any) {
	if t.doc.err == nil {
		t.doc.err = &Error{Line: t.locate(key).Line, Err: errors.New(t.where + fmt.Sprintf(format, args...))}
	}
}

// label makes messages name the table, as in `step "build": `.
func (t *table) label(kind string) {
	t.where = kind + ": "
	if name := t.text("name"); name != "" {
		t.where = fmt.Sprintf("%s %q: ", kind, name)
	}
}

func (t table) has(key string) bool {
	_, ok := t.values[key]
	return ok
}

func (t table) only(known ...string) {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if !slices.Contains(known, key) {
			t.fail(key, "unknown key %q%s", key, hint(key, known))
		}
	}
}

func (t table) require(keys ...string) {
	for _, key := range keys {
		if strings.TrimSpace(t.text(key)) == "" {
			t.fail(key, "%s is missing or empty", key)
		}
	}
}

// read gives the zero value for a key that is absent or of the wrong type.
func read[T any](t table, key, want string) (value T) {
	if t.has(key) && t.doc.meta.PrimitiveDecode(t.values[key], &value) != nil {
		t.fail(key, "%s must be %s", key, want)
	}
	return value
}

func (t table) text(key string) string { return read[string](t, key, "a string in quotes") }
func (t table) texts(key string) []string {
	return read[[]string](t, key, `an array of strings, such as ["a", "b"]`)
}
func (t table) flag(key string) bool  { return read[bool](t, key, "true or false, without quotes") }
func (t table) number(key string) int { return read[int](t, key, "a whole number, without quotes") }

// name reads a string that will be shown on one line of a terminal.
func (t table) name(key string) string {
	name := t.text(key)
	if strings.ContainsFunc(name, unicode.IsControl) {
		t.fail(key, "%s cannot hold a line break or another control character", key)
	}
	return name
}

func (t table) duration(key string) time.Duration {
	const want = `a length of time above zero, such as "90s", "10m" or "1h30m"`
	d, err := time.ParseDuration(read[string](t, key, want))
	if t.has(key) && (err != nil || d <= 0) {
		t.fail(key, "%s must be %s", key, want)
	}
	return d
}

// table reads a sub-table, which is empty if the key is absent.
func (t table) table(key string) table {
	const want = "a table, under a header in single brackets"
	values := read[map[string]toml.Primitive](t, key, want)
	if t.has(key) && values == nil {
		t.fail(key, "%s must be %s", key, want)
	}
	return table{t.doc, append(slices.Clip(t.path), key), t.where + key + ": ", values}
}

// tables reads an array of at least one table.
func (t table) tables(key, header string) []table {
	want := "a list of tables, each under " + header
	var tables []table
	for i, values := range read[[]map[string]toml.Primitive](t, key, want) {
		if values == nil {
			t.fail(key, "%s must be %s", key, want)
		}
		tables = append(tables, table{t.doc, append(slices.Clip(t.path), key, strconv.Itoa(i)), t.where, values})
	}
	if len(tables) == 0 {
		t.fail(key, "there are no %s; add one under %s", key, header)
	}
	return tables
}
