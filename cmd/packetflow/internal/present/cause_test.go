package present

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestTheGistOfAFailureIsTheLineThatTellsItsCause(t *testing.T) {
	const traceback = "Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n    main()\n"
	for output, want := range map[string]string{
		traceback + "torch.OutOfMemoryError: CUDA out of memory\nepoch 1":                   "torch.OutOfMemoryError: CUDA out of memory",
		traceback + "KeyError: 'a'\n\nDuring handling\n\n" + traceback + "app.Broken: no a": "app.Broken: no a",
		"[rank0]: RuntimeError: NaN\ntorch.errors.ChildFailedError: \n=====\ntrain.py":      "[rank0]: RuntimeError: NaN",
		traceback + "\x1b[31mKeyboardInterrupt\x1b[0m\r\n":                                  "KeyboardInterrupt",

		"F [100%]\nE   assert 1 == 2\nFAILED t.py::test_a - assert 1 == 2\n== 1 failed in 0.1s ==": "FAILED t.py::test_a - assert 1 == 2",
		"E       KeyError: 'a'\nt.py:2: KeyError\nFAILED t.py::test_a - KeyE...\n1 failed":         "KeyError: 'a'",

		"panic: no map\n\ngoroutine 1 [running]:\n\t/a/main.go:4 +0x1d\nexit status 2":    "panic: no map",
		"# a\n./a.go:3:2: undefined: x\n./a.go:4:2: undefined: y\nFAIL\ta [build failed]": "./a.go:3:2: undefined: x",
		"--- FAIL: TestA (0.00s)\n    a_test.go:5: got 1\nFAIL\nok  \tb\t0.1s":            "--- FAIL: TestA (0.00s) a_test.go:5: got 1",

		"a.js:1\n^\nTypeError: no x\n    at f (a.js:1:1) {\n  code: 1\n}\n\nNode.js v22.1.0":               "TypeError: no x",
		"npm error Missing script: \"test\"\nnpm error\nnpm error A complete log of this run is in /a.log": `npm error Missing script: "test"`,

		"thread 'main' panicked at a.rs:2:5:\nfull\nnote: run with `RUST_BACKTRACE=1`":          "thread 'main' panicked at a.rs:2:5: full",
		" Compiling a\nerror[E0425]: no value `x`\n --> a.rs:2:5\nerror: could not compile `a`": "error[E0425]: no value `x`",

		"Exception in thread \"main\" a.B: c\n\tat A.b(A.java:3)\nCaused by: a.D: e\n\t... 1 more": "Caused by: a.D: e",

		"cc a.c\na.c:1:9: error: no 'x'\n    1 | x;\nmake: *** [Makefile:2: a] Error 1": "a.c:1:9: error: no 'x'",
		"./lint\n3 files are untidy\nmake[1]: *** [all] Error 2\nmake[1]: Leaving it":   "3 files are untidy",
		"make: *** No rule to make target 'tset'.  Stop.":                               "make: *** No rule to make target 'tset'. Stop.",

		"/tmp/job/command: 2: pyhton: not found\nstarting":                   "line 2: pyhton: not found",
		"touch: Permission denied\n\npacketflow: the sandbox keeps it":       "the sandbox keeps it",
		"starting\nthe loss is NaN\na.py:3: UserWarning: No such file there": "the loss is NaN",
	} {
		if got := Gist("the command exited with status 1: " + output); got != "exit 1: "+want {
			t.Errorf("%q:\n got: %s\nwant: exit 1: %s", output, got, want)
		}
	}

	for failure, want := range map[string]string{
		"attempt 1 did not pass: the check exited with 2\na\nb\n\nThe worker's last words: done": "attempt 1 did not pass: exit 2: b",
		"a: the check exited with 1\n\nb: the check exited with 1\nno":                           "a: the check exited with 1",
		"a: the check exited with 0\nb: the check exited with 0":                                 "a: the check exited with 0",
		"the command was ended by SIGKILL: epoch 1\nepoch 2":                                     "ended by SIGKILL: epoch 2",
		"the check exited with 1\n$ false":                                                       "the check exited with 1",
		"the command exited with status 3":                                                       "the command exited with status 3",
		"the key was refused\nValueError: no":                                                    "the key was refused",
	} {
		if got := Gist(failure); got != want {
			t.Errorf("%q:\n got: %s\nwant: %s", failure, got, want)
		}
	}
}

func TestTheGistOfRealOutput(t *testing.T) {
	samples, err := txtar.ParseFile("testdata/failures.txtar")
	if err != nil || len(samples.Files) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, sample := range samples.Files {
		want, output, _ := strings.Cut(string(sample.Data), "\n")
		if got := Gist("the command exited with status 1: " + output); got != "exit 1: "+want {
			t.Errorf("%s:\n got: %s\nwant: exit 1: %s", sample.Name, got, want)
		}
	}
}
