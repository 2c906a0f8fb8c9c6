package activity

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/packetflow/packetflow/internal/lateinit"
)

// schemaURL names a job's schema, since the validator wants an address.
const schemaURL = "urn:packetflow:schema"

// loadValidator must be called before any use of the jsonschema package.
var loadValidator = sync.OnceFunc(func() { lateinit.Validator() })

// CheckSchema reports whether a job's result could be validated against schema.
func CheckSchema(schema json.RawMessage) error {
	_, err := compile(schema)
	return err
}

func compile(schema json.RawMessage) (*jsonschema.Schema, error) {
	loadValidator()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref reads no file and no network
	if err := compiler.AddResource(schemaURL, doc); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(schemaURL)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %s", causes(err))
	}
	return compiled, nil
}

// Conform checks a value against a schema. Its error reads on from the value's name.
func Conform(schema, value json.RawMessage) error {
	compiled, err := compile(schema)
	if err != nil {
		return err
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err != nil {
		return fmt.Errorf("is not JSON: %w", err)
	}
	if err := compiled.Validate(doc); err != nil {
		return fmt.Errorf("does not match the schema: %s", causes(err))
	}
	return nil
}

// validate checks a model's result, whatever its provider claims.
func validate(schema json.RawMessage, value string) error {
	if err := Conform(schema, json.RawMessage(value)); err != nil {
		return fmt.Errorf("the result %w", err)
	}
	return nil
}

// causes drops the validator's heading, which only names schemaURL.
func causes(err error) string {
	heading, list, found := strings.Cut(err.Error(), "\n")
	if !found {
		return heading
	}
	return strings.TrimPrefix(strings.Join(strings.Fields(strings.ReplaceAll(list, "\n", " ;")), " "), "- ")
}
