package driver

import (
	"bytes"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestWrappedSchemasMeanTheSame(t *testing.T) {
	for _, c := range []struct{ schema, good, bad string }{
		{`{"type": "string"}`, `"a"`, `1`},
		{`{"type":"array","items":{"$ref": "#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`, `[1]`, `["a"]`},
		{`{"type":"array","items":{"$ref":"#"}}`, `[[],[[]]]`, `[{"result":[]}]`},
		{`{"$ref":"#/definitions/t","definitions":{"t":{"type":"array","items":{"$ref":"#"}}}}`, `[[]]`, `[1]`},
		{`{"anyOf":[{"type":"integer"},{"type":"array","items":{"$ref":"#/anyOf/0"}}]}`, `[1]`, `[[1]]`},
		{`{"$id":"urn:x:list","type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`, `[1]`, `["a"]`},
		{`{"type":"object","oneOf":[{"required":["a"]},{"required":["b"]}]}`, `{"a":1}`, `{}`},
	} {
		params, wrapped, err := parameters([]byte(c.schema))
		if err != nil || !wrapped {
			t.Fatalf("%s: wrapped %v, %v", c.schema, wrapped, err)
		}
		doc, _ := jsonschema.UnmarshalJSON(bytes.NewReader(params))
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("params.json", doc); err != nil {
			t.Fatal(err)
		}
		schema, err := compiler.Compile("params.json")
		if err != nil {
			t.Fatalf("%s: %v", params, err)
		}
		for value, want := range map[string]bool{c.good: true, c.bad: false} {
			instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(`{"result":` + value + `}`))
			if err := schema.Validate(instance); (err == nil) != want {
				t.Errorf("%s against %s: %v", value, params, err)
			}
		}
	}
}

func TestFindJSON(t *testing.T) {
	for text, want := range map[string]string{
		`"plain"`: `"plain"`,
		"First ```json\n{}\n```\nthen\n```\n[1]\n```": `[1]`,
		`See [1] and {this}: {"a": [2]}. Done.`:       `{"a": [2]}`,
		"nothing {here":                               "",
	} {
		if got := string(findJSON(text)); got != want {
			t.Errorf("findJSON(%q) = %q, want %q", text, got, want)
		}
	}
}
