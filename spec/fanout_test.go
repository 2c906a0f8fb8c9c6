package spec_test

import (
	"errors"
	"testing"

	"github.com/packetflow/packetflow/spec"
)

// three is a fan-out on lines 6 to 8.
const three = "prompt = \"x\"\nmode = \"parallel\"\nfan_out = [\"a\", \"b\", \"c\"]\n"

// next opens another step, whose own keys begin on its fourth line.
func next(name string) string { return "[[phases.steps]]\nname = \"" + name + "\"\nprompt = \"x\"\n" }

func TestFaultsInParallelWork(t *testing.T) {
	const single, writer = "prompt = \"x\"\n", "prompt = \"x\"\nallow_write = true\n"
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{single + "independent = true", 7, `independent needs mode = "parallel"`},
		{three + `independent = "yes"`, 9, "true or false"},
		{three + "min_passed = 2", 9, "needs independent = true"},
		{three + "independent = true\nmin_passed = 4", 10, "min_passed is 4, and fan_out has only 3"},
		{three + "independent = true\nmin_passed = 0", 10, "at least 1"},
		{three + "independent = true\nmin_passed = 0.5", 10, "a whole number"},
		{three + "max_parallel = 0", 9, "at least 1"},
		{single + "max_parallel = 2", 7, `max_parallel needs mode = "parallel"`},
		{three + verify + `prompt = "{{.item}}"`, 13, "the verifier of an independent one"},
		{writer + `from = "first"`, 8, "the step itself"},
		{single + "from = \"b\"\n[[phases]]\nname = \"q\"\n" + next("b") + "allow_write = true", 7, `"b", which comes later`},
		{single + next("b") + `from = "first"`, 10, `"first", which is read-only`},
		{single + next("b") + `from = "other"`, 10, "no earlier step has allow_write"},
		{writer + next("b") + `from = "frist"`, 11, `did you mean "first"?`},
		{writer + next("b") + `from = ""`, 11, "no step has that name"},
		{writer + next("b") + `from = ["first"]`, 11, "a string in quotes"},
		{writer + "bind = \"edits\"\n" + next("b") + `from = "edits"`, 12, `not its bind; write from = "first"`},
		{writer + next("b") + "from = \"first\"\n" + next("c") + `from = "b"`, 15, `it works on, write from = "first"`},
	} {
		_, err := spec.Parse("test.toml", []byte(head+c.text+"\n"))
		fails(t, err, c.want)
		if fault, ok := errors.AsType[*spec.Error](err); !ok || fault.Line != c.line {
			t.Errorf("want line %d: %v", c.line, err)
		}
	}
}

func TestEachIndependentItemCountsItsOwnVerifier(t *testing.T) {
	const (
		independent = three + "independent = true\nretry = { max = 1 }\n"
		command     = "[phases.steps.verify]\nprovider = \"shell\"\nmodel = \"sh\"\n" +
			"pass_contract = \"packetcode-workflow-verdict-v1\"\nbaseline = true\n"
	)
	for text, want := range map[string][2]int{
		independent + verify + `prompt = "{{.item}}"`:       {6, 12},
		independent + command + `prompt = "make"`:           {7, 13},
		independent + command + `prompt = "make {{.item}}"`: {9, 15},
	} {
		w := parse(t, head+text+"\n")
		if got := [2]int{w.LeastJobs(), w.WorstCase()}; got != want {
			t.Errorf("at least and at worst %v jobs, want %v:\n%s", got, want, text)
		}
	}
}
