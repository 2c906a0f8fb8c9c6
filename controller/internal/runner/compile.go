package runner

import (
	"errors"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

const (
	noImport = "import is not supported: a script has no modules, files or network; put the code in this file, or call workflow()"
	noExport = "a script exports only `export const meta = {...}`; " +
		"drop this export, write the body at the top level, and return its result"
	strayBrace = "SyntaxError: this } closes nothing"
	unfinished = "SyntaxError: the script ends too soon; look for a bracket, brace or backtick that is not closed"
)

// compile turns a script into a program that evaluates to an async function.
func compile(path, text string) (*goja.Program, error) {
	declared, err := findMeta(path, text)
	if err != nil {
		return nil, err
	}
	const export = "export"
	body := text[:declared.Start] + strings.Repeat(" ", len(export)) + text[declared.Start+len(export):]
	return compileFunction(path, "async function", withoutShebang(body))
}

func withoutShebang(text string) string {
	if rest, ok := strings.CutPrefix(text, "#!"); ok {
		return "//" + rest
	}
	return text
}

// compileFunction compiles body as that of a function, in strict mode as a
// module would be. The wrapper opens on line 1, so line numbers stay the same.
func compileFunction(path, keyword, body string) (*goja.Program, error) {
	opening := "(" + keyword + " () {"
	source := opening + body + "\n})"
	lastLine := 1 + strings.Count(strings.TrimRight(body, " \t\n"), "\n")

	tree, err := parse(path, source)
	var program *goja.Program
	if err == nil {
		if !isOneFunction(tree) {
			return nil, failure(KindSyntax, "SyntaxError: the script has a } that closes nothing")
		}
		program, err = goja.CompileAST(tree, true)
	}
	var syntax *goja.CompilerSyntaxError
	if !errors.As(err, &syntax) || syntax.File == nil {
		return program, err
	}

	offset := min(max(syntax.Offset, 0), len(source))
	line := min(syntax.File.Position(offset).Line, lastLine)
	before, after := source[:offset], source[offset:]
	// goja has no modules, so its parser stops at just these words.
	reserved := syntax.Message == "Unexpected reserved word"
	switch {
	case reserved && strings.HasPrefix(after, "import"):
		return nil, failure(KindSyntax, noImport).at(line)
	case reserved && strings.HasPrefix(after, "export"):
		return nil, failure(KindSyntax, noExport).at(line)
	}
	// A stray brace ends the wrapper, and the parser trips over what follows.
	if closed, err := parse(path, before+"\n)"); err == nil && isOneFunction(closed) {
		return nil, failure(KindSyntax, strayBrace).at(syntax.File.Position(int(closed.Idx1()) - 2).Line)
	}
	if offset >= len(opening)+len(body) {
		return nil, failure(KindSyntax, unfinished).at(line)
	}
	return nil, failure(KindSyntax, "SyntaxError: %s", syntax.Message).at(line)
}

// parse ignores source map comments, for which goja would read a file.
func parse(path, source string) (*ast.Program, error) {
	return goja.Parse(path, source, parser.WithDisableSourceMaps)
}

func isOneFunction(tree *ast.Program) bool {
	if len(tree.Body) != 1 {
		return false
	}
	statement, ok := tree.Body[0].(*ast.ExpressionStatement)
	if ok {
		_, ok = statement.Expression.(*ast.FunctionLiteral)
	}
	return ok
}
