// Package shellword quotes values for a shell, and tells the places in a
// command where a quoted value is read as literal text from those where not.
package shellword

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Sample stands for a quoted value in a command given to Check.
const Sample = "'x'"

const viaVariable = `; set a variable to it first, as in v={{...}}, and use "$v" there`

// dialects lists the grammars that a shell's name may stand for.
// sh is dash on some systems and bash on others.
var dialects = map[string][]syntax.LangVariant{
	"sh":   {syntax.LangBash, syntax.LangPOSIX},
	"dash": {syntax.LangPOSIX},
	"ash":  {syntax.LangBash, syntax.LangPOSIX},
	"bash": {syntax.LangBash},
	"ksh":  {syntax.LangMirBSDKorn},
	"mksh": {syntax.LangMirBSDKorn},
	"zsh":  {syntax.LangZsh},
}

// Quote makes value one literal word at any place that Check accepts.
func Quote(value string) (string, error) {
	if strings.Contains(value, "\x00") {
		return "", errors.New("a value holds a NUL byte, which no shell word can; pass binary data in a file")
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'", nil
}

// Check looks at the Samples that start at the given offsets of command.
// With an error it returns the index of the offset at fault.
func Check(shell, command string, offsets []int) (int, error) {
	if len(offsets) == 0 {
		return 0, nil
	}
	variants, ok := dialects[path.Base(shell)]
	if !ok {
		return 0, fmt.Errorf("values cannot be quoted for %q; set model to sh, bash, dash, ash, ksh, mksh or zsh, and pass them to it as arguments", shell)
	}
	if strings.ContainsAny(command, "\r\x00") {
		return 0, errors.New(`a command with values cannot hold a raw carriage return or NUL; write it with printf`)
	}
	for i, offset := range offsets {
		if mark := activeMark(command[:offset]); mark != "" {
			return i, fmt.Errorf("a value cannot stand right after %s%s", mark, viaVariable)
		}
	}
	for _, variant := range variants {
		file, err := syntax.NewParser(syntax.Variant(variant), syntax.KeepComments(true)).Parse(strings.NewReader(command), "")
		if err != nil {
			return 0, fmt.Errorf("the command is not valid for %s, so its values cannot be placed: at its line %w", shell, err)
		}
		places := survey(file)
		for i, offset := range offsets {
			if problem := places.problem(uint(offset)); problem != "" {
				return i, errors.New("a value cannot stand " + problem)
			}
		}
	}
	return 0, nil
}

// activeMark returns the unescaped character that ends text, if it would
// change the meaning of a quote after it.
func activeMark(text string) string {
	escapes := func(s string) bool { return (len(s)-len(strings.TrimRight(s, `\`)))%2 == 1 }
	for strings.HasSuffix(text, "\n") && escapes(text[:len(text)-1]) {
		text = text[:len(text)-2]
	}
	if escapes(text) {
		return "a backslash"
	}
	if last := len(text) - 1; last >= 0 && (text[last] == '$' || text[last] == '~') && !escapes(text[:last]) {
		return text[last:]
	}
	return ""
}

// span is a stretch of a command, with what is wrong with a value in it.
type span struct {
	start, end uint
	problem    string
}

// places sorts a command's text. A value is accepted only if the parser saw
// it as a quoted part of an ordinary word, outside every barred span.
type places struct {
	words  map[uint]bool // where such parts start
	barred []span        // nothing nested in these is trusted
	quoted []span        // these only explain a refusal
}

func (p *places) problem(offset uint) string {
	spans := p.barred
	if !p.words[offset] {
		spans = slices.Concat(spans, p.quoted, []span{{offset, offset + 1, "here" + viaVariable}})
	}
	for _, s := range spans {
		if s.start <= offset && offset < s.end {
			return s.problem
		}
	}
	return ""
}

func survey(file *syntax.File) *places {
	p := &places{words: map[uint]bool{}}
	syntax.Walk(file, func(node syntax.Node) bool {
		p.visit(node)
		return true
	})
	return p
}

func (p *places) visit(node syntax.Node) {
	const arithmetic = "in arithmetic" + viaVariable
	switch n := node.(type) {
	case *syntax.CallExpr:
		p.allow(n.Args...)
	case *syntax.WordIter:
		p.allow(n.Items...)
	case *syntax.CaseClause:
		p.allow(n.Word)
	case *syntax.CaseItem:
		p.allow(n.Patterns...)
	case *syntax.Assign:
		p.allow(n.Value)
		p.bar(n.Index, arithmetic)
	case *syntax.ArrayElem:
		p.allow(n.Value)
		p.bar(n.Index, arithmetic)
	case *syntax.Redirect:
		p.redirect(n)
	case *syntax.TestClause:
		p.bar(n, "in [[ ]], which may evaluate it; use [ ]")
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		p.bar(n, arithmetic)
	case *syntax.ParamExp:
		p.bar(n, "inside ${...}"+viaVariable)
	case *syntax.Comment:
		p.bar(n, "in a comment; remove it from there")
	case *syntax.CmdSubst:
		if n.Backquotes {
			p.bar(n, "between backticks; use $(...)")
		}
	case *syntax.SglQuoted, *syntax.DblQuoted:
		p.quoted = append(p.quoted, span{n.Pos().Offset(), n.End().Offset(),
			`inside quotes: it is quoted for you, so end the quotes before it, as in "text "{{...}}`})
	}
}

func (p *places) redirect(r *syntax.Redirect) {
	const heredoc = "in a here-document" + viaVariable
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		p.bar(r.Word, heredoc)
		if r.Hdoc != nil {
			p.bar(r.Hdoc, heredoc)
		}
	case syntax.DplIn, syntax.DplOut:
		// bash expands the word after >& a second time.
		p.bar(r.Word, "after >& or <&; use > or <")
	default:
		p.allow(r.Word)
	}
}

func (p *places) allow(words ...*syntax.Word) {
	for _, word := range words {
		if word == nil {
			continue
		}
		for _, part := range word.Parts {
			if q, ok := part.(*syntax.SglQuoted); ok && !q.Dollar && "'"+q.Value+"'" == Sample {
				p.words[q.Pos().Offset()] = true
			}
		}
	}
}

func (p *places) bar(node syntax.Node, problem string) {
	if node != nil {
		p.barred = append(p.barred, span{node.Pos().Offset(), node.End().Offset(), problem})
	}
}
