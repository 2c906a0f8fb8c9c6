package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/spec/internal/jsscan"
)

const metaExample = `export const meta = { name: "...", description: "..." }`

// MetaText is a script's `export const meta = {...}` declaration, not yet evaluated.
type MetaText struct {
	// Expr is the object expression, braces included.
	Expr string
	// Start and End are the byte offsets of the whole declaration: the script
	// has the word "export" at Start, and Expr ends at End.
	Start, End int
	// Line is the one-based line on which Expr begins.
	Line int
}

// ExtractMeta finds the meta declaration without parsing the rest of the
// script. A fault at a known place is an *Error with its Line and no Path.
func ExtractMeta(script string) (MetaText, error) {
	if len(script) > MaxScriptSize {
		return MetaText{}, tooLarge("the script", MaxScriptSize)
	}
	fail := func(at jsscan.Token, err error) (MetaText, error) {
		return MetaText{}, &Error{Line: lineAt(script, at.Start), Err: err}
	}
	scanner := jsscan.New(script)
	words := []string{"export", "const", "meta", "="}
	// matched counts the words that have just come in a row, of which the first is at the offset start.
	var start, matched int
	for {
		token, err := scanner.Next()
		switch {
		case err != nil:
			return fail(token, err)
		case matched == len(words) && token.Text == "{":
			last, err := scanner.Close()
			if err != nil {
				return fail(last, fmt.Errorf("in meta: %w", err))
			}
			return MetaText{Expr: script[token.Start:last.End()], Start: start, End: last.End(), Line: lineAt(script, token.Start)}, nil
		case matched == len(words), matched == 3 && token.Text == ":": // no literal, or a TypeScript type
			return fail(token, errors.New("meta must be a plain JavaScript object literal: "+metaExample))
		case token.Text == "":
			return MetaText{}, errors.New("the script has no meta; begin it with " + metaExample)
		case token.Text == words[0]:
			start, matched = token.Start, 1
		case token.Text == words[matched]:
			matched++
		default:
			matched = 0
		}
	}
}

// Meta describes a script. It grants the script nothing.
type Meta struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	WhenToUse   string      `json:"whenToUse,omitempty"`
	Phases      []MetaPhase `json:"phases,omitempty"`
	// Inputs are the keys of args that it announces, each with its default, or nil if it is required.
	Inputs map[string]*string `json:"inputs,omitempty"`
}

// MetaPhase is a phase that a script announces.
type MetaPhase struct {
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	Model  string `json:"model,omitempty"`
}

// ParseMeta validates the JSON of an evaluated meta expression. It needs only
// a name. The rest is just shown, so a fault there is warned of, as an unknown key is.
func ParseMeta(data []byte) (meta Meta, warnings []string, err error) {
	var phases []json.RawMessage
	meta.Inputs, data = takeInputs(data)
	warnings, err = decodeMeta("meta", data, []metaField{
		{key: "name", text: &meta.Name, required: true},
		{key: "description", text: &meta.Description},
		{key: "whenToUse", text: &meta.WhenToUse},
		{key: "phases", list: &phases},
	})
	if err != nil {
		return Meta{}, nil, err
	}
	if strings.TrimSpace(meta.Description) == "" {
		warnings = append(warnings, "meta has no description, so lists cannot say what the script does")
	}
	for i, raw := range phases {
		if bytes.HasPrefix(raw, []byte(`"`)) {
			raw = fmt.Appendf(nil, `{"title":%s}`, raw)
		}
		var phase MetaPhase
		more, err := decodeMeta(fmt.Sprintf("meta.phases[%d]", i), raw, []metaField{
			{key: "title", text: &phase.Title, required: true},
			{key: "detail", text: &phase.Detail},
			{key: "model", text: &phase.Model},
		})
		if err != nil {
			warnings = append(warnings, err.Error()+", so that phase is not listed")
			continue
		}
		meta.Phases = append(meta.Phases, phase)
		warnings = append(warnings, more...)
	}
	return meta, warnings, nil
}

// takeInputs removes the key "inputs" from a meta, if it holds only strings and
// nulls. In any other form it stays, as a key of the script's own.
func takeInputs(data []byte) (inputs map[string]*string, rest []byte) {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil || json.Unmarshal(object["inputs"], &inputs) != nil {
		return nil, data
	}
	delete(object, "inputs")
	rest, _ = json.Marshal(object) // it was JSON just now
	return inputs, rest
}

// metaField is one key of a meta object, decoded into text or into list.
type metaField struct {
	key      string
	text     *string
	list     *[]json.RawMessage
	required bool
}

// decodeMeta matches keys exactly, as JavaScript does and encoding/json does not.
func decodeMeta(where string, data []byte, fields []metaField) (warnings []string, err error) {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil || object == nil {
		return nil, fmt.Errorf("%s must be an object with a %s", where, fields[0].key)
	}
	var known []string
	for _, field := range fields {
		known = append(known, field.key)
		raw, present := object[field.key]
		delete(object, field.key)
		switch {
		case present && field.list != nil && json.Unmarshal(raw, field.list) != nil:
			warnings = append(warnings, fmt.Sprintf("%s.%s must be an array, and is ignored", where, field.key))
		case present && field.text != nil && json.Unmarshal(raw, field.text) != nil:
			if field.required {
				return nil, fmt.Errorf("%s.%s must be a string", where, field.key)
			}
			warnings = append(warnings, fmt.Sprintf("%s.%s must be a string, and is ignored", where, field.key))
		case field.required && strings.TrimSpace(*field.text) == "":
			return nil, fmt.Errorf("%s.%s is required and cannot be empty", where, field.key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		warnings = append(warnings, fmt.Sprintf("%s has the unknown key %q, which is ignored%s", where, key, hint(key, known)))
	}
	return warnings, nil
}
