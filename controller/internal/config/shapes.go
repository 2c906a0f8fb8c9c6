package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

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
