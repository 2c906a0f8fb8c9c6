package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

var roots = []string{"inputs", "steps", "item", "result", "attempt"}

// valueType is the type of an expression, as messages name it.
type valueType string

const (
	textType   valueType = "text"
	numberType valueType = "a number"
	truthType  valueType = "true or false"
	mixedType  valueType = "a value of varying type"
	inputsType valueType = ".inputs"
	stepsType  valueType = ".steps"
	rootType   valueType = "."
)

func (t valueType) isGroup() bool { return t == inputsType || t == stepsType || t == rootType }

// scope holds the types of the dot and the variables.
type scope map[string]valueType

// checker types every expression of a template, on every branch, so that a
// bad reference is found before a run and not in the middle of one.
type checker struct {
	place
	text     string
	inputs   []string
	usesItem bool
	printed  []*parse.ActionNode
	fault    *templateFault
}

// fail keeps the first fault. Its result lets checking go on.
func (c *checker) fail(at parse.Node, format string, args ...any) valueType {
	if c.fault == nil {
		c.fault = &templateFault{strings.Count(c.text[:at.Position()], "{{"), fmt.Errorf(format, args...)}
	}
	return textType
}

func (c *checker) list(list *parse.ListNode, s scope) {
	if list == nil {
		return
	}
	s = maps.Clone(s)
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
		case *parse.ActionNode:
			c.pipe(n.Pipe, s)
			if len(n.Pipe.Decl) == 0 {
				c.printed = append(c.printed, n)
			}
		case *parse.IfNode:
			inner := maps.Clone(s)
			c.pipe(n.Pipe, inner)
			c.list(n.List, inner)
			c.list(n.ElseList, inner)
		case *parse.WithNode:
			inner := maps.Clone(s)
			dot := c.pipe(n.Pipe, inner)
			c.list(n.ElseList, inner)
			inner["."] = dot
			c.list(n.List, inner)
		case *parse.RangeNode:
			c.fail(n, "range is not supported, as no value is a list; repeat work with fan_out")
		default:
			c.fail(n, "%s is not supported; write the text in place", n)
		}
	}
}

// pipe types a pipeline, which must end in a single value.
func (c *checker) pipe(pipe *parse.PipeNode, s scope) valueType {
	var piped []valueType
	for _, command := range pipe.Cmds {
		piped = []valueType{c.command(command, piped, s)}
	}
	result := piped[0]
	if result.isGroup() {
		return c.fail(pipe, "%q is not a single value; name one, as in .inputs.NAME or .steps.NAME", result)
	}
	for _, variable := range pipe.Decl {
		name := variable.Ident[0]
		if pipe.IsAssign && s[name] != result {
			c.fail(pipe, "%s cannot be assigned %s; declare a new variable with :=", name, result)
		}
		s[name] = result
	}
	return result
}

func (c *checker) command(command *parse.CommandNode, piped []valueType, s scope) valueType {
	first, args := command.Args[0], command.Args[1:]
	function, isCall := first.(*parse.IdentifierNode)
	if !isCall {
		result := c.operand(first, s)
		if len(args)+len(piped) > 0 {
			return c.fail(first, "%s is a value and takes no arguments; give each value its own {{ }}", first)
		}
		return result
	}
	var types []valueType
	for _, arg := range args {
		types = append(types, c.operand(arg, s))
	}
	types = append(types, piped...)
	if function.Ident == "index" && len(args) == 2 && len(piped) == 0 && (types[0] == inputsType || types[0] == stepsType) {
		if name, ok := args[1].(*parse.StringNode); ok {
			return c.fields(name, types[0], []string{name.Text})
		}
	}
	if slices.ContainsFunc(types, valueType.isGroup) || function.Ident == "index" {
		return c.fail(function, `name each value outright, as in .steps.NAME or index .steps "NAME", so that it can be checked`)
	}
	return c.call(function, args, types)
}

func (c *checker) call(function *parse.IdentifierNode, args []parse.Node, types []valueType) valueType {
	n, alike := len(types), len(slices.Compact(slices.Clone(types))) == 1
	var (
		result valueType
		ok     bool
		wants  string
	)
	switch function.Ident {
	case "and", "or":
		result, ok, wants = mixedType, n > 0, "at least one value"
		if alike {
			result = types[0]
		}
	case "not":
		result, ok, wants = truthType, n == 1, "one value"
	case "eq", "ne":
		result, wants = truthType, "two values of one type"
		ok = alike && types[0] != mixedType && (n == 2 || n > 2 && function.Ident == "eq")
	case "lt", "le", "gt", "ge":
		result, wants = truthType, "two numbers or two texts"
		ok = alike && n == 2 && (types[0] == textType || types[0] == numberType)
	case "len":
		result, ok, wants = numberType, n == 1 && types[0] == textType, "one text"
	case "print":
		result, ok, wants = textType, n > 0, "at least one value"
	case "printf":
		result, ok, wants = textType, len(args) > 0 && formatFits(args[0], types[1:]), "a format in quotes and the values that fit it"
	default:
		return c.fail(function,
			"%s is not supported; the functions are and, or, not, eq, ne, lt, le, gt, ge, len, index, print and printf", function)
	}
	if !ok {
		return c.fail(function, "%s takes %s (.attempt is a number, and every other value is text)", function, wants)
	}
	return result
}

func formatFits(format parse.Node, types []valueType) bool {
	text, ok := format.(*parse.StringNode)
	samples := map[valueType]any{textType: "", numberType: 0, truthType: false}
	var args []any
	for _, t := range types {
		args = append(args, samples[t])
	}
	return ok && !strings.Contains(fmt.Sprintf(strings.ReplaceAll(text.Text, "%%", ""), args...), "%!")
}

func (c *checker) operand(node parse.Node, s scope) valueType {
	switch n := node.(type) {
	case *parse.StringNode:
		return textType
	case *parse.BoolNode:
		return truthType
	case *parse.NumberNode:
		if n.IsInt && !strings.ContainsAny(n.Text, ".eEpPi") {
			return numberType
		}
	case *parse.DotNode:
		return s["."]
	case *parse.FieldNode:
		if s["."] != rootType {
			return c.fail(n, "inside {{with}} the dot is its value; write $%s", n)
		}
		return c.fields(n, rootType, n.Ident)
	case *parse.VariableNode:
		if t, ok := s[n.Ident[0]]; ok {
			return c.fields(n, t, n.Ident[1:])
		}
	case *parse.PipeNode:
		if len(n.Decl) == 0 {
			return c.pipe(n, s)
		}
	}
	return c.fail(node, "%s is not a value that a prompt can use", node)
}

// fields follows a chain of names from a value of type t.
func (c *checker) fields(at parse.Node, t valueType, names []string) valueType {
	for _, name := range names {
		switch t {
		case rootType:
			t = c.rootField(at, name)
		case inputsType:
			c.inputs = append(c.inputs, name)
			t = textType
		case stepsType:
			if !slices.Contains(c.binds, name) {
				return c.fail(at, "no earlier step binds %q%s", name, hint(name, c.binds))
			}
			t = textType
		default:
			return c.fail(at, "%s has no field %q, since it is %s", strings.TrimSuffix(at.String(), "."+name), name, t)
		}
	}
	return t
}

func (c *checker) rootField(at parse.Node, name string) valueType {
	switch name {
	case "inputs":
		return inputsType
	case "steps":
		return stepsType
	case "item":
		if !c.hasItem {
			return c.fail(at, ".item exists only in the work prompt of a parallel step, and in the verifier of an independent one")
		}
		c.usesItem = true
		return textType
	case "result", "attempt":
		if !c.verifier {
			return c.fail(at, ".%s exists only in a verifier's prompt", name)
		}
		if name == "attempt" {
			return numberType
		}
		return textType
	}
	advice := hint(name, roots)
	if Nearest(name, roots) == "" {
		advice += literalBraces
	}
	return c.fail(at, "unknown value .%s%s", name, advice)
}
