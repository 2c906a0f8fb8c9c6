package driver

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/packetflow/packetflow/internal/lazy"
)

// wrapper is an object schema around one that providers would refuse as a
// tool's parameters. Definitions stay at the top, where providers look for them.
type wrapper struct {
	Type       string `json:"type"`
	Properties struct {
		Result json.RawMessage `json:"result"`
	} `json:"properties"`
	Required    []string        `json:"required"`
	Defs        json.RawMessage `json:"$defs,omitempty"`
	Definitions json.RawMessage `json:"definitions,omitempty"`
}

var (
	localRef      = lazy.Regexp(`"\$ref":"#(/[^"]*)?"`)
	definitionRef = lazy.Regexp(`"#/(\$defs|definitions)/`)
)

// parameters turns a schema into a tool's parameters, and reports whether the
// value then stands under "result".
func parameters(schema json.RawMessage) (params json.RawMessage, wrapped bool, err error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, schema); err != nil {
		return nil, false, err
	}
	var keywords map[string]json.RawMessage
	_ = json.Unmarshal(compact.Bytes(), &keywords) // true and false are schemas too, and have none
	combined := slices.ContainsFunc([]string{"oneOf", "anyOf", "allOf", "enum", "not"}, func(k string) bool { return keywords[k] != nil })
	if string(keywords["type"]) == `"object"` && !combined {
		return compact.Bytes(), false, nil
	}

	w := wrapper{Type: "object", Required: []string{"result"}}
	w.Properties.Result = compact.Bytes()
	// With an $id the schema is a document of its own, and its references hold.
	if keywords != nil && keywords["$id"] == nil {
		for keyword, value := range keywords {
			keywords[keyword] = localRef().ReplaceAllFunc(value, moveRef)
		}
		if ref := keywords["$ref"]; bytes.HasPrefix(ref, []byte(`"#/`)) {
			keywords["$ref"] = moveRef(ref)
		}
		w.Defs, w.Definitions = keywords["$defs"], keywords["definitions"]
		for _, keyword := range []string{"$defs", "definitions", "$schema"} {
			delete(keywords, keyword)
		}
		if w.Properties.Result, err = json.Marshal(keywords); err != nil {
			return nil, false, err
		}
	}
	params, err = json.Marshal(w)
	return params, true, err
}

func moveRef(ref []byte) []byte {
	if definitionRef().Match(ref) {
		return ref
	}
	return bytes.Replace(ref, []byte(`"#`), []byte(`"#/properties/result`), 1)
}
