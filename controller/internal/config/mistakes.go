package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/spec"
)

// decodeError words the decoder's error for someone who is editing the file.
func decodeError(err error, meta toml.MetaData) error {
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		if words := withoutQuoting(syntax.LastKey); words != "" {
			return fmt.Errorf("line %d %s", syntax.Position.Line, words)
		}
	}
	return cmp.Or(misshapen(meta), errors.New(strings.TrimPrefix(err.Error(), "toml: ")))
}

var serverEnvKey = lazy.Regexp(`^mcp\.[^.]+\.env`)

// withoutQuoting says what is wrong with the line of a key whose value may be a secret,
// since the parser's own words may quote that value. It is empty for any other key.
func withoutQuoting(key string) string {
	switch {
	case strings.HasPrefix(key, "notify"):
		return `is not valid TOML: under [notify], a value is in quotes, as in url = "https://ntfy.sh/TOPIC"`
	case strings.Contains(key, ".headers"):
		return `is not valid: headers and headers_env are tables of text in quotes, as in headers = { x-team = "ml" }`
	case serverEnvKey().MatchString(key):
		return `is not valid: env is a table of text in quotes, and a token is named in a list, as in env_from = ["TOKEN"]`
	}
	return ""
}

// shape is what a key takes. The decoder's own error would name Go's types, and give no example.
type shape struct {
	// key is a pattern, with a slash between its parts, and types are as TOML names them.
	key    string
	types  []string
	advice string
}

var (
	numberTypes = []string{"Integer", "Float"}
	shapes      = []shape{
		{"limits/max_cost", numberTypes, "dollars as a number with no quotes, such as 20 or 0.50"},
		{"prices/*/*put", numberTypes, "dollars as a number with no quotes, such as 0.4"},
		{"prices/*/cache_*", numberTypes, "dollars as a number with no quotes, such as 0.04"},
		{"mcp/*/command", []string{"Array"}, `a list of the program and all its arguments, such as ["npx", "-y", "tracker-mcp"]`},
		{"mcp/*/env_from", []string{"Array"}, `a list of variables' names, such as ["TRACKER_TOKEN"]`},
	}
)

// misshapen explains why a file could not be decoded, if that is for a value of the wrong kind that shapes covers.
func misshapen(meta toml.MetaData) error {
	for _, key := range meta.Keys() {
		parts := slices.Clone(key)
		for i, part := range parts {
			parts[i] = strings.ReplaceAll(part, "/", "_") // a model's name has one
		}
		for _, s := range shapes {
			matches, _ := path.Match(s.key, strings.Join(parts, "/")) // the patterns are valid
			if matches && !slices.Contains(s.types, meta.Type(key...)) {
				return fmt.Errorf("%s takes %s", key, s.advice)
			}
		}
	}
	return nil
}

// unknownKey names a key that Config lacks, and the nearest one of its table.
func unknownKey(key toml.Key) error {
	if slices.Equal(key[:min(len(key), 3)], toml.Key{"providers", "llama", "cpp"}) {
		return fmt.Errorf("a name with a dot in it needs quotes: write %s", providerTable("llama.cpp"))
	}
	table := reflect.TypeFor[Config]()
	for _, part := range key {
		if table.Kind() == reflect.Map {
			table = table.Elem()
			continue
		}
		if table.Kind() != reflect.Struct {
			break
		}
		fields := map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(table) {
			if name := field.Tag.Get("toml"); name != "" && name != "-" {
				fields[name] = field.Type
			}
		}
		table = fields[part]
		if table != nil {
			continue
		}
		valid := slices.Sorted(maps.Keys(fields))
		if part == "default_model" {
			return fmt.Errorf("%s: default_model belongs to no table; make it the first line of the file", key)
		}
		if part == "api_key" {
			return fmt.Errorf("%s: keys are never stored; put it in a variable, and name that with api_key_env", key)
		}
		if part == "args" && key[0] == "mcp" {
			return fmt.Errorf("%s: the arguments go in command, after the program", key)
		}
		return fmt.Errorf("unknown key %s: %s", key, Suggest(part, valid))
	}
	return fmt.Errorf("unknown key %s", key)
}

// Suggest ends an error about an unknown word: the nearest valid one, or all.
func Suggest(word string, valid []string) string {
	if near := spec.Nearest(word, valid); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "expected one of " + strings.Join(valid, ", ")
}
