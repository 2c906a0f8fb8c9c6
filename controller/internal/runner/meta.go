package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/packetflow/packetflow/spec"
)

// meta evaluates the meta expression alone, and returns it as valid JSON.
// The DSL must not be installed yet.
func (e *engine) meta(text string) (json.RawMessage, error) {
	declared, err := findMeta(e.path, text)
	if err != nil {
		return nil, err
	}
	encoded, err := e.evaluateMeta(declared)
	if err != nil {
		failed := e.explain(err)
		if failed.Kind == KindException {
			failed.Kind = KindSyntax
			failed.Message = "meta must be a literal that stands on its own: " + failed.Message
		}
		return nil, failed.at(cmp.Or(failed.Line, declared.Line))
	}
	if _, _, err := spec.ParseMeta(encoded); err != nil {
		return nil, refusal(err).at(declared.Line)
	}
	return encoded, nil
}

func (e *engine) evaluateMeta(declared spec.MetaText) (json.RawMessage, error) {
	program, err := compileFunction(e.path, "function", strings.Repeat("\n", declared.Line-1)+"return "+declared.Expr)
	if err != nil {
		return nil, err
	}
	value, err := e.call(program)
	if err != nil {
		return nil, err
	}
	return e.encode("meta", value)
}

// findMeta is spec.ExtractMeta, except that a module without a meta
// declaration is told what is really wrong with it.
func findMeta(path, text string) (spec.MetaText, error) {
	declared, err := spec.ExtractMeta(text)
	if err == nil {
		return declared, nil
	}
	failed := refusal(err)
	if failed.Line == 0 {
		var other *Error
		_, err := compileFunction(path, "async function", withoutShebang(text))
		if errors.As(err, &other) && (other.Message == noImport || other.Message == noExport) {
			return declared, other
		}
	}
	return declared, failed
}
