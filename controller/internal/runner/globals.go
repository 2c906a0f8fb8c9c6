package runner

import (
	_ "embed"
	"encoding/json"

	"github.com/dop251/goja"
)

//go:embed globals.js
var globalsSource string

// helpers are the functions that globals.js returns, and the built-ins that
// the engine needs even if the script replaces them.
type helpers struct {
	encode, parse, describe, format goja.Callable
	handleIDs, withHandleIDs        goja.Callable
	errorClass                      goja.Value
}

// installGlobals sets up what both meta and the body may use.
func (e *engine) installGlobals() error {
	if err := e.installURL(); err != nil {
		return err
	}
	value, err := e.call(goja.MustCompile("<globals>", globalsSource, true))
	if err != nil {
		return err
	}
	function := func(name string) goja.Callable {
		f, _ := goja.AssertFunction(value.ToObject(e.vm).Get(name))
		return f
	}
	e.js = helpers{
		encode:        function("encode"),
		parse:         function("parse"),
		describe:      function("describe"),
		format:        function("format"),
		handleIDs:     function("handleIDs"),
		withHandleIDs: function("withHandleIDs"),
		errorClass:    e.vm.Get("Error"),
	}
	return nil
}

// encode returns value as JSON, or nil for undefined. Errors call it name.
func (e *engine) encode(name string, value goja.Value) (json.RawMessage, error) {
	text, err := e.js.encode(goja.Undefined(), e.vm.ToValue(name), value)
	if err != nil || goja.IsUndefined(text) {
		return nil, err
	}
	encoded := json.RawMessage(text.String())
	return encoded, checkValue(name, encoded)
}

// decode returns JSON as the script's own objects, or absent if there is none.
func (e *engine) decode(encoded json.RawMessage, absent goja.Value) (goja.Value, error) {
	if len(encoded) == 0 {
		return absent, nil
	}
	return e.js.parse(goja.Undefined(), e.vm.ToValue(string(encoded)))
}
