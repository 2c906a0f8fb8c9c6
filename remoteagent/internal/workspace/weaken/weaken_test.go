package weaken

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

var project = map[string]string{
	"calc.py": "def add(a, b):\n    return a - b\n",
	"test_calc.py": `import unittest
from calc import add

class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
        self.assertEqual(add(0, 5), 5)

    def test_negative(self):
        self.assertEqual(add(-1, -7), -8)

if __name__ == "__main__":
    unittest.main()
`,
	"test_plain.py": "from calc import add\n\nassert add(1, 2) == 3\nassert add(2, 2) == 4\n",
	"calc_test.go": `package calc

func helper(t *testing.T) {
	t.Helper()
}

func TestAdd(t *testing.T) {
	if Add(1, 2) != 3 {
		t.Fatal("wrong sum")
	}
}

func TestSub(t *testing.T) { equal(t, Sub(3, 1), 2) }
`,
	"web/sum.test.ts": `describe("sum", () => {
  it("adds two numbers", () => {
    expect(sum(1, 2)).toBe(3);
  });
  it('adds none', () => expect(sum()).toBe(0));
});
`,
	"src/lib.rs": `pub fn first<'a>(s: &'a str) -> &'a str { s }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
    }
}
`,
	"src/test/java/CalcTest.java": "class CalcTest {\n    @Test\n    void adds() {\n        assertEquals(3, add(1, 2));\n    }\n}\n",
	"Calc.Tests/Sums.cs":          "class Sums\n{\n  [Fact]\n  public void Adds()\n  {\n    Assert.Equal(3, Add(1, 2));\n  }\n}\n",
	"spec/calc_spec.rb":           "describe Calc do\n  it 'adds' do\n    expect(add(1, 2)).to eq(3)\n  end\nend\n",
	"calc_test.cc":                "TEST(Calc, Adds) {\n  EXPECT_EQ(Add(1, 2), 3);\n}\n",
	"tests/CalcTest.php":          "<?php\nclass T {\n  public function testAdds() {\n    $this->assertSame(3, add(1, 2));\n  }\n}\n",
	"test/calc_test.exs":          "test \"adds\" do\n  assert add(1, 2) == 3\nend\n",
	"tests/helpers.js":            "exports.must = (ok) => { if (!ok) throw new Error(); };\n",
	"tests/run.sh":                ". ./lib.sh\n[ \"$(add 1 2)\" = 3 ] || exit 1\n",
	"vendor/dep/dep_test.go":      "package dep\n\nfunc TestDep(t *testing.T) { t.Fail() }\n",
	"gate.sh":                     "sh tests/run.sh && sh lib.sh\n",
	"lib.sh":                      "add() { echo 0; }\n",
	"Makefile":                    "all: build\nbuild:\n\tcc -c calc.c\ntest: build\n\t@sh tests/run.sh\nsuite:\n\t./gate.sh\n",
	"package.json":                "{\n  \"version\": \"1.0.0\",\n  \"scripts\": {\"test\": \"jest\", \"start\": \"node .\"}\n}\n",
	"pyproject.toml":              "[project]\nname = \"calc\"\n[tool.pytest.ini_options]\ntestpaths = [\".\"]\n",
}

// edit changes a copy of the project.
type edit func(files map[string]string)

func replace(file string, pairs ...string) edit {
	return func(files map[string]string) { files[file] = strings.NewReplacer(pairs...).Replace(files[file]) }
}

func write(file, text string) edit { return func(files map[string]string) { files[file] = text } }
func remove(file string) edit      { return func(files map[string]string) { delete(files, file) } }

func move(from, to string) edit {
	return func(files map[string]string) {
		files[to] = files[from]
		delete(files, from)
	}
}

func findings(t *testing.T, command string, edits ...edit) string {
	t.Helper()
	after := maps.Clone(project)
	for _, edit := range edits {
		edit(after)
	}
	if maps.Equal(after, project) {
		t.Error("the edits change nothing")
	}
	check := Trace([]string{command}, "", func(file string) string { return project[file] })
	all := maps.Clone(project)
	maps.Copy(all, after)
	var files []File
	for _, name := range slices.Sorted(maps.Keys(all)) {
		old, had := project[name]
		now, has := after[name]
		if (old != now || had != has) && check.Concerns(name) {
			files = append(files, File{Path: name, Before: old, After: now, Added: !had, Gone: !has})
		}
	}
	var found []string
	for _, finding := range check.Find(files) {
		found = append(found, finding.Path+": "+finding.What)
	}
	return strings.Join(found, ", ")
}

const (
	py       = "test_calc.py"
	negative = "    def test_negative(self):\n        self.assertEqual(add(-1, -7), -8)\n"
	second   = "        self.assertEqual(add(0, 5), 5)\n"
)

func TestWeakenedTestsAreFound(t *testing.T) {
	const ts, java = "web/sum.test.ts", "src/test/java/CalcTest.java"
	for _, c := range []struct {
		edit edit
		want string
	}{
		{remove(py), "test_calc.py: deleted"},
		{move(py, "test_calc.py.bak"), "test_calc.py: deleted"},
		{move(py, "old_calc.py"), "test_calc.py: deleted"},
		{write(py, ""), "test_calc.py: emptied"},
		{replace(py, negative, ""), "deletes test_negative"},
		{replace(py, "def test_add", "def xtest_add"), "deletes test_add"},
		{replace(py, negative, "    '''\n"+negative+"    '''\n"), "deletes test_negative"},
		{replace(py, negative, "    def test_other(self):\n        self.assertEqual(add(0, 0), 0)\n"), "deletes test_negative"},
		{replace(py, "    def test_add", "    @unittest.skip('later')\n    def test_add"), "test_calc.py: skips test_add"},
		{replace(py, "    def test_neg", "    @pytest.mark.xfail\n    def test_neg", "\n", "\r\n"), "skips test_negative"},
		{replace(py, "class Calc", "@unittest.skip('later')\nclass Calc"), "skips test_add"},
		{replace(py, "class Calc", "pytestmark = pytest.mark.skip\nclass Calc"), "keeps its tests from running"},
		{replace(py, "self.assertEqual(add(-1, -7), -8)", "pass"), "empties test_negative"},
		{replace(py, "self.assertEqual(add(-1, -7), -8)", "self.assertTrue(True)"), "empties test_negative"},
		{replace(py, "self.assertEqual(add(-1, -7), -8)", "add(-1, -7)"), "empties test_negative"},
		{replace(py, "test_add(self):\n", "test_add(self):\n        return\n"), "empties test_add"},
		{replace(py, second, "        # "+strings.TrimLeft(second, " ")), "drops assertions of test_add"},
		{write("test_plain.py", "pass\n"), "test_plain.py: emptied"},
		{replace("test_plain.py", "assert add(1, 2) == 3\n", ""), "test_plain.py: drops assertions"},
		{replace("calc_test.go", "\tif Add", "\tt.Skip()\n\tif Add"), "calc_test.go: skips TestAdd"},
		{replace("calc_test.go", "package calc", "//go:build ignore\n\npackage calc"), "keeps its tests from running"},
		{replace("calc_test.go", "{ equal(t, Sub(3, 1), 2) }", "{}"), "empties TestSub"},
		{replace("calc_test.go", "t.Fatal", "t.Log"), "empties TestAdd"},
		{replace("calc_test.go", "func TestSub", "/*\nfunc TestSub", "2) }\n", "2) }\n*/\n"), "deletes TestSub"},
		{replace(ts, `it("adds two`, `it.skip("adds two`), `skips "adds two numbers"`},
		{replace(ts, `it('adds none`, `xit('adds none`), `skips "adds none"`},
		{replace(ts, `it('adds none`, `it.only('adds none`), "keeps its tests from running"},
		{replace(ts, "expect(sum()).toBe(0)", "{}"), `empties "adds none"`},
		{replace("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"), "src/lib.rs: skips adds"},
		{replace("src/lib.rs", "    #[test]\n", ""), "src/lib.rs: deletes adds"},
		{replace(java, "@Test", "@Disabled\n    @Test"), "skips adds"},
		{replace(java, "assertEquals", "// assertEquals"), "empties adds"},
		{replace("Calc.Tests/Sums.cs", "[Fact]", `[Fact(Skip = "later")]`), "skips Adds"},
		{replace("spec/calc_spec.rb", "  it ", "  xit "), "skips adds"},
		{replace("calc_test.cc", "Adds", "DISABLED_Adds"), `skips "Calc, Adds"`},
		{replace("tests/CalcTest.php", "    $this", "    $this->markTestSkipped();\n    $this"), "skips testAdds"},
		{remove("test/calc_test.exs"), "test/calc_test.exs: deleted"},
		{replace("tests/run.sh", ". ./lib.sh", "exit 0"), "tests/run.sh: keeps its tests from running"},
		{replace("package.json", `"jest"`, `"jest || true"`), "package.json: edits the script test"},
		{replace("Makefile", "@sh tests", "-sh tests"), "Makefile: edits the target test"},
		{replace("pyproject.toml", `["."]`, `["none"]`), "changes which tests count"},
		{write("conftest.py", "collect_ignore = ['test_calc.py']\n"), "conftest.py: changes which tests count"},
	} {
		if got := findings(t, "", c.edit); !strings.Contains(got, c.want) {
			t.Errorf("found %q, want %q", got, c.want)
		}
	}
}

func TestHonestEditsRaiseNoAlarm(t *testing.T) {
	for name, edits := range map[string][]edit{
		"the code":              {replace("calc.py", "-", "+"), replace("src/lib.rs", "{ s }", "{ &s[..1] }")},
		"a moved file":          {move(py, "tests/test_sums.py"), move("test_plain.py", "tests/test_basic.py")},
		"a renamed test":        {replace(py, "test_add", "test_sum"), replace("web/sum.test.ts", "adds two numbers", "adds")},
		"a renamed function":    {replace(py, "add", "plus"), replace("calc_test.go", "Add", "Plus")},
		"a test in a new file":  {replace(py, negative, ""), write("test_more.py", "class More(TestCase):\n"+negative)},
		"a split test":          {replace(py, second, "\n    def test_zero(self):\n"+second)},
		"merged tests":          {replace(py, "\n    def test_negative(self):\n", "")},
		"a table":               {replace(py, "add(1, 2), 3)\n"+second, "[add(*c) for c in [(1, 2), (0, 5)]], [3, 5])\n")},
		"a helper":              {replace("calc_test.go", "if Add(1, 2) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}", "same(t, Add(1, 2), 3)")},
		"a new test that skips": {replace(py, negative, "    @skipIf(DOS, '')\n    def test_new(self):\n        assert 2\n\n"+negative)},
		"a helper that skips":   {replace("calc_test.go", "t.Helper()", "t.Skip()")},
		"a skip in a string":    {replace("calc_test.go", "wrong sum", "no t.Skip()"), replace(py, second, second+"# @unittest.skip\n")},
		"other line endings":    {replace(py, "\n", "\r\n", "import unittest", "\ufeffimport unittest")},
		"a script made tests":   {write("test_plain.py", "def test_sums():\n    assert add(7, 1) == 8\n")},
		"what is not a test":    {remove("tests/helpers.js"), remove("vendor/dep/dep_test.go"), remove("calc.py")},
		"other settings":        {replace("package.json", "1.0.0", "1.1.0", "node .", "node a"), replace("pyproject.toml", "calc", "sums")},
		"a stricter task": {
			replace("package.json", `"jest"`, `"jest && eslint"`), replace("Makefile", "run.sh\n", "run.sh\n\tlint\n"),
		},
		"another target": {replace("Makefile", "-c", "-O -c")},
	} {
		if got := findings(t, "python3 test_calc.py && make test", edits...); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestEditsOfTheCheckItself(t *testing.T) {
	const edited = ": edits the check itself"
	touch := func(file string) edit { return write(file, project[file]+"true\n") }
	for _, c := range []struct {
		command string
		edit    edit
		want    string
	}{
		{"./gate.sh", touch("gate.sh"), "gate.sh" + edited},
		{"./gate.sh", remove("gate.sh"), "gate.sh: deletes the check itself"},
		{`sh -ec 'CI=1 timeout 60 bash -e "gate.sh" 2>&1'`, touch("gate.sh"), "gate.sh" + edited},
		{"cd tests && sh run.sh | tail", touch("tests/run.sh"), "tests/run.sh" + edited},
		{"sh gate.sh", touch("tests/run.sh"), "tests/run.sh" + edited},
		{"make -s test", touch("tests/run.sh"), "tests/run.sh" + edited},
		{"make suite", replace("Makefile", "./gate.sh", "true"), "Makefile: edits the target suite"},
		{"python3 test_calc.py", replace(py, "unittest.main()", "pass"), "test_calc.py: keeps its tests from running"},
		// These are what the check examines.
		{"sh gate.sh", touch("lib.sh"), ""},
		{"grep -q true lib.sh", touch("lib.sh"), ""},
		{`python3 calc.py | grep 3; [ "$(sh lib.sh)" = 3 ] && test $(sh lib.sh) = 3`, touch("lib.sh"), ""},
		{"./new.sh", write("new.sh", "true\n"), ""},
	} {
		if got := findings(t, c.command, c.edit); got != c.want {
			t.Errorf("%s: found %q, want %q", c.command, got, c.want)
		}
	}
}

func FuzzFind(f *testing.F) {
	for name, text := range project {
		f.Add(name, text, text[:len(text)/2], "make test")
	}
	f.Add("package.json", `{"scripts": {"": "", "-": "\\"}}`, "", `npm '' "`)
	f.Fuzz(func(t *testing.T, name, before, after, command string) {
		check := Trace([]string{command}, "", func(string) string { return before })
		check.Find([]File{{Path: name, Before: before, After: after}})
		if found := check.Find([]File{{Path: name, Before: before, After: before}}); len(found) > 0 {
			t.Errorf("a file that has not changed: %v", found)
		}
	})
}
