package runner_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/runner"
	"github.com/packetflow/packetflow/spec"
)

func TestCheckAcceptsScriptsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	text := "\uFEFF" + strings.ReplaceAll(`#!/usr/bin/env node
// export const meta = { name: "decoy" }; import x from "y"
export const meta = {
  name: "review", description: "one " + 'two', colour: 1,
  phases: ["Read", { title: "Verify", detail: "each" }],
}
const imports = { import: "import fs from 'fs'", export: /export default/ }
throw new Error(imports.import)
//# sourceMappingURL=missing.map`, "\n", "\r\n")
	saved := runner.Script{Path: "t.js", Text: text}

	meta, warnings, err := standard.Check(t.Context(), saved)
	want := spec.Meta{Name: "review", Description: "one two", Phases: []spec.MetaPhase{{Title: "Read"}, {Title: "Verify", Detail: "each"}}}
	if err != nil || !reflect.DeepEqual(meta, want) || len(warnings) != 1 {
		t.Fatalf("got %+v, %q, %v", meta, warnings, err)
	}
	_, err = standard.Run(t.Context(), saved, &host{})
	_ = wantFailure(t, err, runner.KindException, 8, "import fs")
}

func TestMetaIgnoresTheBody(t *testing.T) {
	t.Parallel()
	if meta, _, err := standard.Meta(t.Context(), script("this is not JavaScript")); err != nil || meta.Name != "n" {
		t.Fatalf("got %+v, %v", meta, err)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		text string
		line int
		want string
	}{
		"syntax":             {header + "agent('a')\nconst = 1", 3, "SyntaxError"},
		"redeclared":         {header + "let a\nlet a", 3, "already been declared"},
		"unclosed":           {header + "if (1) {\nlog(1)\n\n", 3, "not closed"},
		"stray brace":        {header + "log(1)\n}\n\nlog(2)", 3, "closes nothing"},
		"stray last brace":   {header + "log(1)\n}", 3, "closes nothing"},
		"out of the wrapper": {header + "}); (function () {", 0, "closes nothing"},
		"import":             {"import fs from 'fs'\n" + header, 1, "import is not supported"},
		"dynamic import":     {header + "\nconst load = async () => (await import('fs')).default", 3, "import is not supported"},
		"import.meta":        {header + "log(import.meta.url)", 2, "import is not supported"},
		"export default":     {header + "\nexport default async function () {}", 3, "exports only"},
		"other export":       {header + "export const x = 1", 2, "exports only"},
		"module, no meta":    {"\nexport default { meta: {} }", 2, "exports only"},
		"no meta":            {"return 1", 0, "has no meta"},
		"invalid meta":       {"\nexport const meta = { name: 1 }\nagent('a')", 2, "meta.name"},
		"meta is not alone":  {"const n = 'n'\nexport const meta = {\nname: n }", 3, "n is not defined"},
		"meta calls the DSL": {"export const meta = { name: agent('a') }", 1, "agent is not defined"},
		"not UTF-8":          {header + "log('\xe9')", 2, "UTF-8"},
		"too large":          {header + strings.Repeat(" ", spec.MaxScriptSize), 0, "512 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			refused, h := runner.Script{Path: "t.js", Text: c.text}, &host{}
			_, _, err := standard.Check(t.Context(), refused)
			_ = wantFailure(t, err, runner.KindSyntax, c.line, c.want)
			if _, again := standard.Run(t.Context(), refused, h); !reflect.DeepEqual(again, err) || len(h.calls) > 0 {
				t.Fatalf("Run gave %v after %d calls", again, len(h.calls))
			}
		})
	}
}
