package spec_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
)

const declare = "export const meta = "

var (
	beforeMeta = []string{
		"",
		"\ufeff#!/usr/bin/env node's\n",
		"// Begin with export const meta = { name }\r\n/* export const meta = {\n*/\n",
		"'use strict'; const s = `export const meta = {`, r = /export const meta = {/;\nexport const metadata = {};\n",
	}
	metaExprs = []string{
		`{}`,
		`{ name: "a}\"", description: 'it\'s {' + "b", phases: [{ title: "x" }] }`,
		"{ a: `} ${ { b: `}` }.b } \\` $` }",
		"{ // it's }\n a: 1 /* } */ }",
		`{ a: /[/}]'\/}/g.source, b: typeof /}/ }`,
		`{ a: 4 / 2, b: { c: (1) / 2 }, d: i++ / 2 }`,
		"{ a: 'one \\\r\ntwo' }",
	}
)

func TestExtractMeta(t *testing.T) {
	for _, before := range beforeMeta {
		for _, expr := range metaExprs {
			got, err := spec.ExtractMeta(before + declare + expr + "\nphase('{ never scanned")
			want := spec.MetaText{Expr: expr, Start: len(before), End: len(before + declare + expr), Line: 1 + strings.Count(before, "\n")}
			if got != want {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
	}
	if got, err := spec.ExtractMeta("export /* a */ const\nmeta=\n{}"); got.Expr != "{}" || got.Line != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestExtractMetaFaults(t *testing.T) {
	for script, want := range map[string]string{
		"// " + declare + "{}":             "has no meta",
		"\n" + declare + "make()":          "line 2: meta must be a plain",
		"export const meta: Meta = {}":     "plain JavaScript",
		declare + "{\na: {}":               "line 1: in meta: this { is never closed",
		declare + "{\na: 'it's'\n}":        "line 2: in meta: this string",
		"\n/* " + declare + "{}":           "line 2: this comment",
		strings.Repeat("`${", 10000):       "nested too deeply",
		strings.Repeat(" ", 512<<10) + "x": "limit of 512 KiB",
	} {
		_, err := spec.ExtractMeta(script)
		fails(t, err, want)
	}
}

func FuzzExtractMeta(f *testing.F) {
	for i, expr := range metaExprs {
		f.Add(beforeMeta[i%len(beforeMeta)] + declare + expr)
	}
	f.Fuzz(func(t *testing.T, script string) {
		got, err := spec.ExtractMeta(script)
		if err != nil {
			return
		}
		whole := script[got.Start:got.End]
		if !strings.HasPrefix(whole, "export") || !strings.HasSuffix(whole, got.Expr) ||
			got.Expr[0] != '{' || !strings.HasSuffix(got.Expr, "}") {
			t.Errorf("%+v does not describe %q", got, whole)
		}
		if again, err := spec.ExtractMeta(declare + got.Expr + "}'`"); again.Expr != got.Expr {
			t.Errorf("the expression depends on the text around it: %q, %v", again.Expr, err)
		}
	})
}

func TestParseMeta(t *testing.T) {
	got, warnings, err := spec.ParseMeta([]byte(`{"name": "n", "description": "d", "whenToUse": "w", "Phases": 1,
		"phases": [ "One", {"title": "Two", "detail": "x", "model": "opus", "colour": 1}]}`))
	want := spec.Meta{
		Name: "n", Description: "d", WhenToUse: "w",
		Phases: []spec.MetaPhase{{Title: "One"}, {Title: "Two", Detail: "x", Model: "opus"}},
	}
	if !reflect.DeepEqual(got, want) || len(warnings) != 2 {
		t.Fatalf("got %+v, %q, %v", got, warnings, err)
	}
	contains(t, warnings[0], `did you mean "phases"?`)
	contains(t, warnings[1], "meta.phases[1]", `"colour"`)

	for text, want := range map[string]string{
		`null`:                "meta must be an object",
		`{"description":"d"}`: "meta.name is required",
		`{"name":1}`:          "meta.name must be a string",
	} {
		_, _, err := spec.ParseMeta([]byte(text))
		fails(t, err, want)
	}
}

func TestWhatMetaOnlyShowsStopsNoScript(t *testing.T) {
	for text, want := range map[string]string{
		`{"name":"n"}`:                                     "meta has no description",
		`{"name":"n","description":" "}`:                   "meta has no description",
		`{"name":"n","description":"d","whenToUse":["a"]}`: "meta.whenToUse must be a string",
		`{"name":"n","description":"d","phases":"a"}`:      "must be an array",
		`{"name":"n","description":"d","phases":[1]}`:      "meta.phases[0] must be an object with a title",
		`{"name":"n","description":"d","phases":["a",{}]}`: "meta.phases[1].title is required",
	} {
		meta, warnings, err := spec.ParseMeta([]byte(text))
		if err != nil || meta.Name != "n" || len(warnings) != 1 {
			t.Fatalf("%s gives %+v, %q, %v", text, meta, warnings, err)
		}
		contains(t, warnings[0], want)
	}
}
