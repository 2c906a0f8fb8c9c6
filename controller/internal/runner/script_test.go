package runner_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/runner"
)

func TestResults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ body, want string }{
		"nothing":       {"", "null"},
		"meta and args": {"return [meta.name, typeof args]", `["n","undefined"]`},
		"text survives": {`return await agent("<é>\n😀")`, `"<é>\n😀"`},
		"plain objects": {"const r = await agent({ b: [1], a: 2 }); r.b.push(3); return r", `{"b":[1,3],"a":2}`},
		"empty reply":   {"return await workflow('w') === null", "true"},
		"caught failure": {
			"try { await agent('fail') } catch (e) { return [e instanceof Error, e.message] }",
			`[true,"the model is down"]`,
		},
		"own names":        {"const log = 1, phase = 2, URL = 3; return log + phase + URL", "6"},
		"shared, no cycle": {"const a = [1]; return [a, { a }, a]", `[[1],{"a":[1]},[1]]`},
		"collections":      {"return [new Set([1]), new Map([['k', 2]]), new Error('e')]", `[[1],{"k":2},{"name":"Error","message":"e"}]`},
		"dates in UTC":     {"return [new Date(2020, 0, 2), new Date(0).getTimezoneOffset()]", `["2020-01-02T00:00:00.000Z",0]`},
		"URL paths": {
			"return [new URL('b/', 'https://Example.com:443/a/c').href, new URL('#f', 'http://h/a/?q').href, URL.canParse('no'), " +
				"new URL('http://h:8/x').origin]",
			`["https://example.com/a/b/","http://h/a/?q#f",false,"http://h:8"]`,
		},
		"URL changes": {
			"const u = new URL('http://h/?a=1&utm=2#f'), q = u.searchParams; q.delete('utm'); q.set('b', 'x y'); u.hash = ''; " +
				"return [u, [...q], `${q}`]",
			`["http://h/?a=1&b=x+y",[["a","1"],["b","x y"]],"a=1&b=x+y"]`,
		},
		"URL": {
			"const u = new URL('../b?q=1', 'https://example.com/a/c'); " +
				"return [u.hostname, u.pathname, u.searchParams.get('q'), `${new URLSearchParams({ a: 'b c' })}`]",
			`["example.com","/b","1","a=b+c"]`,
		},
		"structuredClone": {
			"const a = { s: new Set([[1]]), d: new Date(5) }; a.a = a; const b = structuredClone(a); a.s.clear(); " +
				"return [b.a === b, b.s, +b.d]",
			"[true,[[1]],5]",
		},
		"numbers": {
			"return [(1234567.891).toLocaleString('en-US'), (-1000).toLocaleString(), (2).toLocaleString(undefined, " +
				"{ minimumFractionDigits: 2 }), Infinity.toLocaleString()]",
			`["1,234,567.891","-1,000","2.00","Infinity"]`,
		},
		"natural order":    {"return ['a10', 'B1', 'a2'].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))", `["a2","a10","B1"]`},
		"no budget":        {"return [budget.total, budget.remaining() === Infinity]", "[null,true]"},
		"empty fan-outs":   {"return [await parallel([]), await pipeline([], agent), await pipeline([1])]", "[[],[],[1]]"},
		"promise as thunk": {"return parallel([agent('a'), agent('fail'), () => 1])", `["a",null,1]`},
		"stage arguments":  {"return pipeline(['a', 'b'], (p) => agent(p + '!'), (...all) => all)", `[["a!","a",0],["b!","b",1]]`},
		"null goes on":     {"return pipeline([1], () => null, (p, item) => [p, item])", "[[null,1]]"},
		"widest fan-out":   {"return (await pipeline(Array(4096).fill(1), (n) => n)).length", "4096"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantResult(t, &host{}, c.body, c.want)
		})
	}
}

func TestFailures(t *testing.T) {
	t.Parallel()
	const thrown, bad = runner.KindException, runner.KindBadResult
	for name, c := range map[string]struct {
		body string
		kind runner.Kind
		line int
		want string
	}{
		"failed agent":    {"await agent('a')\nconst p = agent('fail')\nawait p", thrown, 3, "the model is down"},
		"thrown string":   {"throw 'oops'", thrown, 0, "oops"},
		"thrown object":   {"throw { code: 7 }", thrown, 0, `threw {"code":7}`},
		"Date.now":        {"Date.now()", thrown, 2, "resumed script"},
		"new Date":        {"new Date()", thrown, 2, "resumed script"},
		"Date":            {"Date()", thrown, 2, "resumed script"},
		"Math.random":     {"Math.random()", thrown, 2, "resumed script"},
		"setTimeout":      {"await new Promise((r) => setTimeout(r, 1))", thrown, 2, "timeoutMs"},
		"require":         {"require('fs')", thrown, 2, "no modules"},
		"recursion":       {"const f = () => 1 + f()\nf()", thrown, 2, "too deeply"},
		"async recursion": {"await agent('a')\nconst f = async () => [1].map(f)\nawait parallel([f])", thrown, 3, "too deeply"},
		"not a thunk":     {"await parallel([() => agent('a'), 'b'])", thrown, 2, "item 1 is a string"},
		"not an array":    {"await pipeline(parallel([]), agent)", thrown, 2, "await missing"},
		"not a stage":     {"await pipeline([1], [agent])", thrown, 2, "stage 1 is an array"},
		"too wide":        {"await parallel(Array(4097).fill(() => 1))", thrown, 2, "up to 4096"},
		"no title":        {"phase()", thrown, 2, "takes a title"},
		"option not JSON": {"await agent('a', { schema: { check() {} } })", thrown, 2, "agent(): options.schema.check is a function"},
		"prompt too long": {"await agent('x'.repeat(8 << 20))", thrown, 2, "over 8 MiB"},
		"never settles":   {"await agent('a')\nawait new Promise(() => {})", runner.KindNeverSettles, 0, "never settle"},
		"cycle":           {"const a = { b: [] }; a.b.push(a); return a", bad, 0, "result.b[0] is a circular"},
		"BigInt":          {"return { n: 1n }", bad, 0, "result.n is a BigInt"},
		"function":        {"return () => 1", bad, 0, "result is a function"},
		"forgotten await": {"return [agent('a')]", bad, 0, "result[0] is a promise"},
		"result too deep": {"let a = []; for (let i = 0; i < 600; i++) a = [a]; return a", bad, 0, "500 levels"},
		"result too long": {"return 'x'.repeat(8 << 20)", bad, 0, "over 8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := standard.Run(t.Context(), script(c.body), &host{})
			_ = wantFailure(t, err, c.kind, c.line, c.want)
		})
	}
}

func TestStackHasOnlyTheScriptsFrames(t *testing.T) {
	t.Parallel()
	_, err := standard.Run(t.Context(), script("function inner() { null.x }\nfunction outer() { [1].map(inner) }\nouter()"), &host{})
	want := "at inner (t.js:2)\nat outer (t.js:3)\nat <anonymous> (t.js:4)"
	if got := wantFailure(t, err, runner.KindException, 2, "TypeError").Stack; got != want {
		t.Fatalf("got %q", got)
	}
}

func TestArgs(t *testing.T) {
	t.Parallel()
	s := script("return args.n + 1")
	s.Args = json.RawMessage("{\n\"n\": 41\n}")
	if got, err := standard.Run(t.Context(), s, &host{}); err != nil || string(got) != "42" {
		t.Fatalf("got %s, %v", got, err)
	}
	s.Args = json.RawMessage("{n}")
	_, err := standard.Run(t.Context(), s, &host{})
	_ = wantFailure(t, err, runner.KindSyntax, 0, "args is not valid JSON")
}

func TestLogs(t *testing.T) {
	t.Parallel()
	h := &host{}
	wantResult(t, h, `log("a", 1, { b: [null] }, undefined); console.warn(new TypeError("t"), /r/, parallel([]))
const forgotten = async () => { throw new Error("lost") }
forgotten()
agent("a")`, "null")
	want := []string{
		`a 1 {"b":[null]} undefined`,
		"TypeError: t /r/ [value is a promise (is an await missing?), which JSON cannot hold]",
		"a promise that nothing awaits failed: t.js:3: lost",
		"t.js:5: the script ended without waiting for this call",
	}
	if !slices.Equal(h.logs, want) {
		t.Fatalf("got %q", h.logs)
	}
}

func TestLogsAreCapped(t *testing.T) {
	t.Parallel()
	h := &host{}
	wantResult(t, h, "log('é'.repeat(1e5)); for (let i = 0; i < 10050; i++) log('x')", "null")
	if len(h.logs) != 10_001 || !strings.Contains(h.logs[10_000], "left out") || h.logs[0] != strings.Repeat("é", 8<<10)+"… (cut)" {
		t.Fatalf("got %d lines, the first of %d bytes", len(h.logs), len(h.logs[0]))
	}
}
