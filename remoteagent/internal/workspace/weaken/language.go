package weaken

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
)

// language is how the test frameworks of a language are written. Its patterns
// see code whose comments, and the insides of whose strings, are blank.
type language struct {
	endings string
	// files matches the paths of the files that hold tests.
	files func() *regexp.Regexp
	// comment begins a comment that ends with its line. With "//" there is /* */ too.
	comment string
	// test matches the start of a test, with its name in the first group that is set.
	test func() *regexp.Regexp
	// skip turns off the test that it stands in, or else the next one.
	skip func() *regexp.Regexp
	// skipsInside says that a skip outside a test belongs to some helper.
	skipsInside bool
	// silence turns off many tests, wherever it stands. It sees the comments too.
	silence func() *regexp.Regexp
}

const (
	inTestFolder = `(^|/)(tests?|__tests__|specs?|t)/`
	// namedTest is a file with "test" or "spec" as the first or last word of its name.
	namedTest = `(^|/)(tests?|specs?)([._-][^/]*)?\.\w+$|[._-](tests?|specs?|unittest)\.\w+$|(Tests?|Spec|IT)\.\w+$`
	anyTests  = inTestFolder + `|` + namedTest
	// quoted is a test's name that is a string.
	quoted = "[\"'`]([^\"'`\\n]*)[\"'`]"
	// annotations may stand between the mark of a test and its function.
	annotations = `(?:\s*(?:@[\w.]+(?:\([^\n]*\))?|#?\[[^\n]*\]))*`
)

var languages = []*language{
	{
		endings: ".go", comment: "//", files: lazy.Regexp(`_test\.go$`), skipsInside: true,
		test:    lazy.Regexp(`(?m)^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)(?:[^a-z\W]\w*)?)\(`),
		skip:    lazy.Regexp(`\.Skip(f|Now)?\(`),
		silence: lazy.Regexp(`(?m)^//go:build (ignore|never|skip)\b|^\s*os\.Exit\(0\)`),
	},
	{
		endings: ".py", comment: "#", files: lazy.Regexp(`(^|/)test[^/]*$|_tests?\.py$`),
		test: lazy.Regexp(`(?m)^[ \t]*(?:async )?def (test\w*)\(`),
		skip: lazy.Regexp(`@[\w.]*\b(skip\w*|xfail|expectedFailure)\b|\bskipTest\(|\bSkipTest\b|\bpytest\.(skip|xfail)\(`),
		silence: lazy.Regexp(`(?m)^pytestmark\b.*\b(skip|xfail)|^[^#\n]*allow_module_level|^\s*__test__ *= *False|` +
			`^(sys\.|os\._)?exit\(0?\)`),
	},
	{
		endings: ".js .jsx .mjs .cjs .ts .tsx .mts .cts", comment: "//", files: lazy.Regexp(anyTests + `|\.cy\.\w+$`),
		test: lazy.Regexp(`(?m)^[ \t]*(?:await )?(?:Deno\.|t\.)?` +
			`[xf]?(?:it|test)(?:\.(?:skip|only|todo|fixme|failing|concurrent))*\(\s*` + quoted),
		skip: lazy.Regexp(`\b(it|test|describe|suite|context|t|this)\.(skip\w*|todo|fixme|failing)\b|` +
			`\bx(it|test|describe)\(|\b(skip|todo): *true`),
		silence: lazy.Regexp(`(?m)^\s*((it|test|describe|suite)\.only|fit|fdescribe)\(|^process\.exit\(0?\)`),
	},
	{
		endings: ".rs", comment: "//", files: lazy.Regexp(``),
		test: lazy.Regexp(`#\[(?:\w+::)?(?:test|rstest)\b[^\]]*\]` + annotations + `\s*(?:pub )?(?:async )?fn (\w+)`),
		skip: lazy.Regexp(`#\[(ignore|cfg\((any\(\)|false)\))`),
	},
	{
		endings: ".java .kt .scala .groovy .cs", comment: "//", files: lazy.Regexp(anyTests + `|\.Tests?/`),
		test: lazy.Regexp(`(?:@(?:Parameterized|Repeated)?Test\b(?:\([^\n]*\))?|\[(?:Fact|Theory|Test|TestMethod)\b[^\n]*?\])` +
			annotations + "[\\w\\s<>]*?(?:(\\w+)|`([^`\\n]*)`)\\("),
		skip: lazy.Regexp(`@(Disabled\w*|Ignore)\b|\[(Ignore|Explicit)\b|\bSkip *= *"|` +
			`\benabled *= *false\b|\bAssert\.Ignore\(|\bassumeTrue\(false`),
	},
	{
		endings: ".rb", comment: "#", files: lazy.Regexp(anyTests),
		test: lazy.Regexp(`(?m)^[ \t]*(?:def (test_\w+)|x?(?:it|specify|test|scenario)[ (]` + quoted + `)`),
		skip: lazy.Regexp(`(?m)^\s*(skip|pending|xit|xspecify|xscenario|xdescribe|xcontext)\b|\bskip: |, :skip\b`),
	},
	{
		endings: ".c .cc .cpp .cxx .cu", comment: "//", files: lazy.Regexp(anyTests),
		test: lazy.Regexp(`(?m)^[ \t]*(?:TEST(?:_[FP])?\((\w+, *\w+)\)|(?:TEST_CASE|SCENARIO)\(` + quoted +
			`|(?:static )?(?:void|int) (test_\w+)\(.*[^;]$)`),
		skip: lazy.Regexp(`\b(GTEST_SKIP|SKIP|TEST_IGNORE)\(|\bDISABLED_\w|#if 0\b`),
	},
	{
		endings: ".php .swift", comment: "//", files: lazy.Regexp(anyTests + `|(^|/)Tests/`),
		test: lazy.Regexp(`(?m)^[ \t]*(?:public )?func(?:tion)? (test\w+)\(`),
		skip: lazy.Regexp(`\bmarkTest(Skipped|Incomplete)\(|\bXCTSkip`),
	},
	{
		endings: ".sh .bash .bats", comment: "#", files: lazy.Regexp(anyTests + `|\.bats$`),
		test: lazy.Regexp(`(?m)^(?:@test ` + quoted + `|(?:function )?(test_\w+) *\(\))`),
		skip: lazy.Regexp(`(?m)^\s*skip\b`), silence: lazy.Regexp(`(?m)^exit( 0)?\s*$`),
	},
	// Of these only whole files are known.
	{endings: ".ex .exs .pl .t .r .jl .txtar", comment: "#", files: lazy.Regexp(namedTest + `|\.(t|txtar)$`)},
	{endings: ".dart .zig .m .lua .hs .ml .erl .clj", comment: "//", files: lazy.Regexp(namedTest)},
}

var (
	// assertion matches a line that can fail a test, or that hands Go's t to a helper.
	assertion = lazy.Regexp(`(?i)assert|expect|\brequire[._]|\bREQUIRE\b[^(]|should|\b(must|check|verify|refute|fail)|\braise|` +
		`\bthrow\b|\bpanic|\b[tfb]\.(Error|Fatal|Run|is|ok|true|equal|deepEqual)|\(t[,)]|\bexit [1-9]|^\s*(\[\[?|test) `)
	// vacuous is an assertion that cannot fail.
	vacuous = lazy.Regexp(`(?i)^\s*(self\.|assert\.)?(assert!?|assertTrue|ok|expect)[ (](true|1)\)?(\.toBe\w*\((true)?\))?;?\s*$|` +
		`\bor True\s*$`)
	// idle is a line that does nothing.
	idle = lazy.Regexp(`^\s*(pass|\.\.\.|end|true|:|[{}();,"'\s]*)\s*$`)
	// leaves is a line that ends a test early.
	leaves = lazy.Regexp(`^\s*return( (None|nil|0|true))?;?\s*$`)
	// namesTest tells a script of assertions from a helper beside the tests.
	namesTest = lazy.Regexp(namedTest + `|\.(sh|bash|t|txtar)$`)
)

// languageOf is nil unless the file may hold tests. One that the check runs may, whatever its name.
func languageOf(file string, run bool) *language {
	ending := strings.ToLower(path.Ext(file))
	for _, l := range languages {
		if slices.Contains(strings.Fields(l.endings), ending) && (run || l.files().MatchString(file)) {
			return l
		}
	}
	return nil
}
