package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
	"github.com/packetflow/packetflow/testdata/rig"
)

func try(t *testing.T, shell, command string, files map[string]string) jobs.Result {
	t.Helper()
	job := drivertest.New(t, files)
	job.Job.Model.Name, job.Job.Prompt, job.Job.Trial = shell, command, &jobs.Trial{Base: true, MayLackFile: true}
	job.Env["PATH"] = "/usr/bin:/bin"
	return Drive(t.Context(), job)
}

func TestAFailureIsFoundWhereverItStands(t *testing.T) {
	var passing, noise strings.Builder
	for i := range 200 {
		fmt.Fprintf(&passing, "ok  \texample.org/project/internal/errors/package%03d\t0.012s\n", i)
		fmt.Fprintf(&noise, "ERROR request %d was refused\nERROR: so was retry %[1]d\n", i)
	}
	for output, want := range map[string]string{
		"--- FAIL: TestAardvark (0.02s)\n    a_test.go:9: got 2\nFAIL":             "--- FAIL: TestAardvark",
		"FAIL: test_add (test_calc.Calc.test_add)\ngot 2\nFAILED (failures=1)":     "FAIL: test_add (test_calc.Calc.test_add)",
		"FAILED test_calc.py::test_add - assert: got 2":                            "FAILED test_calc.py::test_add",
		"test tests::adds ... FAILED\ngot 2\ntest result: FAILED. 0 passed":        "test tests::adds ... FAILED",
		"not ok 17 - adds\n  got 2":                                                "not ok - adds",
		"  \x1b[31m✕\x1b[0m adds (3 ms)\r\n got 2\r":                               "✕ adds",
		"[  FAILED  ] Calc.Adds (0 ms)\ngot 2\n[  FAILED  ] 1 test, listed below:": "[ FAILED ] Calc.Adds",
		"[ERROR] CalcTest.adds -- Time elapsed: 0.01 s <<< FAILURE!\ngot 2":        "[ERROR] CalcTest.adds -- Time elapsed: <<< FAILURE!",
		"calc.c:3:7: got 2":                          "",
		"ERROR: test_add (test_calc.Calc)\ngot 2":    "ERROR: test_add (test_calc.Calc)",
		noise.String() + "--- FAIL: TestLate\ngot 2": "--- FAIL: TestLate",
	} {
		result := try(t, "sh", "cat ok; cat failure; cat ok; exit 1", map[string]string{"ok": passing.String(), "failure": output + "\n"})
		found := result.Findings
		apt := strings.Contains(found.Excerpt, "got 2") && !strings.Contains(found.Excerpt, "package0")
		if strings.Join(found.Failed, "|") != want || !apt {
			t.Errorf("%.60q: failed are %q, with the excerpt:\n%s", output, found.Failed, found.Excerpt)
		}
		if found.Log != passing.String()+plain(output)+"\n"+passing.String() {
			t.Errorf("%.60q: the log is not whole", output)
		}
	}
}

func TestAFailureInTheMiddleOfAHugeOutput(t *testing.T) {
	const filler = "yes 'a line of some length that tells of nothing at all' | head -n 60000"
	found := try(t, "sh", filler+"; echo '--- FAIL: TestMiddle'; "+filler+"; printf 'not ok 1 last'; exit 1", nil).Findings
	if !slices.Equal(found.Failed, []string{"--- FAIL: TestMiddle", "not ok last"}) || len(found.Log) > maxLog {
		t.Errorf("failed are %q, and the log has %d bytes", found.Failed, len(found.Log))
	}
	if !strings.Contains(found.Log, "bytes left out") {
		t.Error("the log's cut has no mark")
	}
}

func TestABaselineTellsWhatCannotRun(t *testing.T) {
	for _, program := range []string{"bash", "zsh", "make", "python3"} {
		rig.Need(t, program)
	}
	files := map[string]string{
		"Makefile": "tool:\n\tno-such-tool\nscript:\n\t./tests/new.sh\nred:\n\tfalse\n",
		"sub/run":  "no-such-tool\n",
		"crlf.sh":  "#!/bin/sh\r\ntrue\r\n",
	}
	const cannot, fails = "cannot run", "fails"
	for _, shell := range []string{"sh", "bash", "zsh"} {
		for command, want := range map[string]string{
			"no-such-tool -q tests/new.py":             cannot,
			"/opt/no/such/tool":                        cannot,
			"cd sub && sh ./run":                       cannot,
			"chmod +x crlf.sh; ./crlf.sh":              cannot,
			"make tool":                                cannot,
			"python3 -S -m pytest":                     cannot,
			`eval 'echo "open'`:                        cannot,
			"./tests/new.sh":                           "tests/new.sh",
			"eval .venv/bin/pytest":                    ".venv/bin/pytest",
			"bash new.sh":                              "new.sh",
			"env ./new":                                "new",
			"make script":                              "tests/new.sh",
			"make red":                                 fails,
			"python3 -S test_new.py":                   fails,
			"echo 'not ok 1'; make tool":               fails,
			"echo 'a.sh: syntax error' >&2; exit 2":    fails,
			"echo 'config/app.yml: is wrong'; exit 1 ": fails,
		} {
			result := try(t, shell, command, files)
			got := fails
			if exit := result.Commands[0].Exit; result.Findings.Missing != "" {
				got = result.Findings.Missing
			} else if result.Error.Code != jobs.CodeExit || exit == 126 || exit == 127 {
				got = cannot
			}
			if got != want {
				t.Errorf("%s: %s: got %q, want %q, after %v", shell, command, got, want, result.Error)
			}
		}
	}
}
