package tools

import (
	"encoding/json"
	"strings"
	"testing"
)

const program = "func main() {\n\tcount := 0 \n\tprint(\"it's\")\n\n\treturn count\n}\n\nfunc other() {\n\treturn count\n}\n"

func TestAnEditThatMissesSaysHow(t *testing.T) {
	wide := strings.Repeat("some hay, ", 500)
	b := newBench(t, files{"unix": program, "dos": bom + toCRLF(program), "wide": wide + "needle\n", "many": strings.Repeat("x\n", 99)})
	miss := func(path, old, want string) {
		t.Helper()
		arguments, _ := json.Marshal(editArgs{Path: path, Old: old, New: new("func other() {")})
		b.fails("edit_file", string(arguments), want)
	}
	for old, want := range map[string]string{
		"func main() {\n    count := 0 ": "The nearest lines are:\n1\tfunc main() {\n2\t\tcount := 0 \n" +
			"Line 2 differs in indentation: the file has tabs, and old has spaces:\n" +
			`file: "\tcount := 0 "` + "\n" + `old:  "    count := 0 "`,
		"\tcount := 0\n\tprint(":            "Line 2 differs in trailing white space",
		"\t\tprint(\"it's\")":               "Line 3 differs in indentation:",
		"count:=0":                          "Line 2 differs in white space",
		"\tprint(\"it’s\")":                 `old:  "\tprint(\"it\u2019s\")"`,
		"\tprint(\"it's\")\n\treturn count": "Line 4 differs, since only one of the two is blank",
		"FUNC main() {":                     "Line 1 differs in upper and lower case",
		"func other() {\n\treturn total\n}": "8\tfunc other() {\n9\t\treturn count\n10\t}\nLine 9 differs:",
		"1\tfunc main() {\n2\t\tcount":      "leave out the line numbers",
		"// top\nfunc main() {":             "past the start",
		"delete(everything)\n}":             "no line there is like it",
		"func another() {":                  "new is in the file already",
		"\n\treturn count":                  "more than once, at these lines:\n5\t\treturn count\n9\t\treturn count\nInclude",
		"n":                                 "lines:\n1\tfunc main() {\n2\t",
	} {
		miss("unix", old, want)
		miss("dos", old, want)
	}
	miss("wide", wide+"noodle", `hay, noodle"`)
	miss("many", "x", "10\tx\n[and more]")
	b.holds("unix", program)
}

func FuzzMismatch(f *testing.F) {
	f.Add(program, "\n\n}\n}")
	f.Add("", " ")
	f.Add("\r\n\r\n", "\r\n")
	f.Fuzz(func(t *testing.T, text, old string) {
		if old == "" {
			return
		}
		for _, err := range []error{absent(text, old, ""), ambiguous(text, old)} {
			if len(err.Error()) > maxOutput {
				t.Errorf("the message has %d bytes", len(err.Error()))
			}
		}
	})
}
