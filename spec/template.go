package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/spec/internal/shellword"
)

// Template is a checked prompt or shell command. It is safe for concurrent use.
type Template struct {
	source   string
	compiled *template.Template
	// inert marks a model verifier's prompt, whose values are defanged.
	inert    bool
	usesItem bool
}

// Values is what a template may refer to.
type Values struct {
	Inputs  map[string]string
	Steps   map[string]string // summaries, by bind
	Item    string
	Result  string
	Attempt int
}

// String returns the template as it was written.
func (t Template) String() string { return t.source }

// Render fills in the template. In a shell command each value is quoted as
// one word; in a model verifier's prompt, work output has passed through Defang.
func (t Template) Render(v Values) (string, error) {
	if t.compiled == nil {
		return "", errors.New("the template did not come from Parse")
	}
	if t.inert {
		steps := make(map[string]string, len(v.Steps))
		for bind, summary := range v.Steps {
			steps[bind] = Defang(summary)
		}
		v.Steps, v.Result = steps, Defang(v.Result)
	}
	var out boundedText
	err := t.compiled.Execute(&out, map[string]any{
		"inputs": v.Inputs, "steps": v.Steps, "item": v.Item, "result": v.Result, "attempt": v.Attempt,
	})
	if err != nil {
		// A function's own error says more than the wrapping around it.
		for inner := errors.Unwrap(err); inner != nil; inner = errors.Unwrap(err) {
			err = inner
		}
		return "", fmt.Errorf("cannot fill in the prompt: %w", err)
	}
	return out.text.String(), nil
}

var errPromptSize = tooLarge("its size", maxPromptSize)

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxPromptSize {
		return 0, errPromptSize
	}
	return b.text.Write(p)
}

// functions replaces the built-in ones that could yield nothing by accident,
// or grow a variable without bound.
var functions = template.FuncMap{
	"index": func(values map[string]string, name string) (string, error) {
		value, ok := values[name]
		if !ok {
			return "", fmt.Errorf("%q has no value", name)
		}
		return value, nil
	},
	"print":  func(args ...any) (string, error) { return bounded(fmt.Sprint(args...)) },
	"printf": func(format string, args ...any) (string, error) { return bounded(fmt.Sprintf(format, args...)) },
}

func bounded(text string) (string, error) {
	if len(text) > maxPromptSize {
		return "", errPromptSize
	}
	return text, nil
}

// place is where a template stands, which decides what it may refer to.
type place struct {
	binds             []string
	hasItem, verifier bool
	shell             string // empty for a model's prompt
}

// templateFault is an error at the template's nth "{{", counted from one.
type templateFault struct {
	action int
	err    error
}

// compile checks a template, and returns it with the inputs that it uses.
func compile(source string, at place) (Template, []string, *templateFault) {
	text := spellOutNames(source)
	compiled, err := template.New("prompt").Option("missingkey=error").Funcs(functions).Parse(text)
	if err != nil {
		return Template{}, nil, syntaxFault(text, err)
	}
	if len(compiled.Templates()) > 1 || definition().MatchString(text) {
		return Template{}, nil, &templateFault{err: errors.New("define and block are not supported; write the text in place")}
	}
	c := checker{place: at, text: text}
	c.list(compiled.Root, scope{".": rootType, "$": rootType})
	if at.shell != "" && c.fault == nil {
		c.placements(compiled.Root)
		c.quotePrinted()
		compiled.Funcs(template.FuncMap{quoteFunction: func(value any) (string, error) {
			return shellword.Quote(fmt.Sprint(value))
		}})
	}
	checked := Template{source: source, compiled: compiled, inert: at.verifier && at.shell == "", usesItem: c.usesItem}
	return checked, c.inputs, c.fault
}

const literal = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|'(?:[^'\\]|\\.)+'|/\*.*?\*/`

var (
	action     = lazy.Regexp(`(?s)\{\{(?:` + literal + `|.)*?\}\}`)
	reference  = lazy.Regexp(`(?s)` + literal + `|((?:\$\w*)?\.(?:inputs|steps))\.([\pL\pN_]+(?:-+[\pL\pN_]+)*)`)
	identifier = lazy.Regexp(`^[\pL_][\pL\p{Nd}_]*$`)
	definition = lazy.Regexp(`\{\{-?\s*define\s+"prompt"`)
	parseError = lazy.Regexp(`(?s)^template: prompt:(\d+): (.*)`)
	undefined  = lazy.Regexp(`^function "(.*)" not defined`)
)

// spellOutNames turns .steps.find-bugs, which Go's syntax has no room for,
// into (index .steps "find-bugs"). Lines and actions stay where they are.
func spellOutNames(source string) string {
	return action().ReplaceAllStringFunc(source, func(action string) string {
		return reference().ReplaceAllStringFunc(action, func(found string) string {
			parts := reference().FindStringSubmatch(found)
			if parts[1] == "" || identifier().MatchString(parts[2]) {
				return found
			}
			return fmt.Sprintf("(index %s %q)", parts[1], parts[2])
		})
	})
}

// literalBraces is for text such as docker's --format or a CI expression.
const literalBraces = `; for a literal {{ write {{"{{"}}`

// syntaxFault rewords an error of text/template, which gives its line only as text.
func syntaxFault(text string, err error) *templateFault {
	parts := parseError().FindStringSubmatch(err.Error())
	if parts == nil {
		return &templateFault{err: err}
	}
	line, _ := strconv.Atoi(parts[1])
	message, _, _ := strings.Cut(parts[2], " started at prompt:")
	if name := undefined().FindStringSubmatch(message); name != nil && Nearest(name[1], roots) != "" {
		message += fmt.Sprintf("; did you mean .%s, with a dot?", Nearest(name[1], roots))
	} else if message == "unexpected EOF" {
		message = "an {{if}} or {{with}} has no {{end}}"
	} else {
		message += literalBraces
	}
	lines := strings.SplitAfter(text, "\n")
	upTo := strings.Join(lines[:min(line, len(lines))], "")
	return &templateFault{strings.Count(upTo, "{{"), errors.New(message)}
}
