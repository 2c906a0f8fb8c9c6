package mcptools

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// node is an object in a JSON Schema, whose keywords may have values of any type.
type node = map[string]any

// plainSchema rewrites a tool's schema as all model services accept it, and returns the
// server's names for the properties that it renamed. The result may allow more than the
// original, which the server still checks a call against.
func plainSchema(text string) (_ json.RawMessage, renamed map[string]string) {
	var root node
	if json.Unmarshal([]byte(text), &root) != nil || root == nil {
		root = node{}
	}
	mend(root)
	properties := node{}
	required := flattener{root: root, properties: properties, followed: map[string]bool{}}.gather(root)

	plain := node{}
	for name, property := range properties {
		known := plainName(name, notInPropertyName(), maxName)
		plain[known] = property
		if known == name {
			continue
		}
		if renamed == nil {
			renamed = map[string]string{}
		}
		renamed[known] = name
	}
	// Services want a plain object at the top.
	for _, keyword := range []string{"$schema", "$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "required"} {
		delete(root, keyword)
	}
	root["type"], root["properties"] = "object", plain
	required = slices.DeleteFunc(required, func(name string) bool { return properties[name] == nil })
	for i, name := range required {
		required[i] = plainName(name, notInPropertyName(), maxName)
	}
	if len(required) > 0 {
		root["required"] = slices.Compact(slices.Sorted(slices.Values(required)))
	}
	data, _ := json.Marshal(root) // it was decoded from JSON
	return data, renamed
}

// flattener collects the properties of a schema and of all that it combines or refers to.
type flattener struct {
	root, properties node
	// followed has the references that have been followed already, since they may lead in a circle.
	followed map[string]bool
}

// gather adds a schema's properties, and returns those that are always required.
func (f flattener) gather(schema node) (required []string) {
	if schema == nil {
		return nil
	}
	own, _ := schema["properties"].(node)
	for name, property := range own {
		if earlier, has := f.properties[name]; has {
			property = either(earlier, property)
		}
		f.properties[name] = property
	}
	names, _ := schema["required"].([]any)
	for _, name := range names {
		if name, ok := name.(string); ok {
			required = append(required, name)
		}
	}
	for _, part := range append(nodesIn(schema["allOf"]), f.referent(schema)) {
		required = append(required, f.gather(part)...)
	}
	for _, choice := range slices.Concat(nodesIn(schema["anyOf"]), nodesIn(schema["oneOf"])) {
		f.gather(choice)
	}
	return required
}

// either is a schema that allows what a or b does.
func either(a, b any) any {
	if reflect.DeepEqual(a, b) {
		return a
	}
	return node{"anyOf": []any{a, b}}
}

// referent is what a schema's $ref names in the same document. It is nil from the second time on.
func (f flattener) referent(schema node) node {
	ref, _ := schema["$ref"].(string)
	path, local := strings.CutPrefix(ref, "#/")
	if !local || f.followed[ref] {
		return nil
	}
	f.followed[ref] = true
	found := f.root
	for key := range strings.SplitSeq(path, "/") {
		found, _ = found[key].(node)
	}
	return found
}

// mend corrects, throughout a schema, what older drafts allow and the services refuse.
func mend(schema node) {
	if _, isList := schema["required"].([]any); !isList {
		delete(schema, "required")
	}
	for _, keyword := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if _, isFlag := schema[keyword].(bool); isFlag {
			delete(schema, keyword)
		}
	}
	types, _ := schema["type"].([]any)
	isArray := schema["type"] == "array" || slices.Contains(types, "array")
	if tuple, isTuple := schema["items"].([]any); isTuple && len(tuple) > 0 {
		schema["items"] = node{"anyOf": tuple}
	} else if _, isSchema := schema["items"].(node); isArray && !isSchema {
		schema["items"] = node{}
	}
	for _, keyword := range []string{"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not"} {
		for _, part := range nodesIn(schema[keyword]) {
			mend(part)
		}
	}
	for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		named, _ := schema[keyword].(node)
		for _, part := range nodesIn(slices.Collect(maps.Values(named))) {
			mend(part)
		}
	}
}

// nodesIn gives a value that is one schema, or a list of them.
func nodesIn(value any) (nodes []node) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if schema, ok := item.(node); ok {
			nodes = append(nodes, schema)
		}
	}
	return nodes
}
