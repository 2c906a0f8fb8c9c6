package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// refusedUnpaid runs packetflow, which must refuse without a request to the model.
func refusedUnpaid(t *testing.T, w *world.World, args []string, wants ...string) world.Result {
	t.Helper()
	before := len(w.Model.Requests())
	result := w.Run(args...)
	expect(t, result, 2, wants...)
	if len(w.Model.Requests()) > before {
		t.Errorf("%q was refused only after a request to the model", args)
	}
	return result
}

func TestWithoutLandlockOnlyWhatNeedsItIsRefused(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	rig.KernelLacks(t, unix.SYS_LANDLOCK_CREATE_RULESET)
	fix := []string{"workflows", "run", "fix", `task=call write_file {"path": "new", "content": "x"}`, "check=test -e new"}

	refusedUnpaid(t, w, fix, `the verifier of step "fix" cannot run on local, since the kernel has no Landlock`)
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) > 0 {
		t.Errorf("a run was stored: %+v", runs)
	}
	w.OK("workflows", "run", "survey")
	workflow(w, "read", `prompt = 'call read_file {"path": "greeting.txt"}'`)
	expect(t, w.Run("workflows", "run", "read"), 0, "hello", "agents can run no command")
	w.Write(".packetcode/workflows/optional.toml", "schema_version = 1\n[[phases]]\nname = 'extra'\ncontinue_on_error = true\n"+
		"[[phases.steps]]\nname = 'lint'\n"+shell("true")+"\n[[phases]]\nname = 'main'\n[[phases.steps]]\nname = 'ask'\nprompt = 'hi'\n")
	if result := w.Run("workflows", "run", "optional"); !strings.Contains(result.String(), `step "lint" cannot run`) || result.Code == 2 {
		t.Errorf("a step that the run can do without: %v", result)
	}

	// By now the computer is known, and a run could start ahead of its survey.
	refusal := refusedUnpaid(t, w, fix)
	cure := regexp.MustCompile(`set (unconfined = "allow") under (\[.*\])`).FindStringSubmatch(refusal.Stderr)
	if cure == nil {
		t.Fatalf("no setting is named: %v", refusal)
	}
	w.Write(w.State+"/config.toml", readFile(t, w.State, "config.toml")+cure[2]+"\n"+cure[1]+"\n")
	w.OK(fix...)
}

func TestWhatAComputerLacksIsToldBeforeATokenIsSpent(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: obedient})
	config := readFile(t, w.State, "config.toml") + "[computers.gpu-box]\n"
	configure := func(lines string) { w.Write(w.State+"/config.toml", config+lines+"\n") }
	fix := onBox("fix", `task=call write_file {"path": "new", "content": "x"}`, "check=true")
	workflow(w, "read", `prompt = 'call read_file {"path": "greeting.txt"}'`)
	w.Write(w.Box.Home+"/.bash_profile", "PATH=/usr/bin:/bin\ncase $- in *i*) exit 1;; esac\n")
	expect(t, w.Run(onBox("read")...), 0, "may lack what your rc files set")

	configure(`env.PACKETFLOW_SANDBOX = "off"`)
	refusedUnpaid(t, w, fix, "PACKETFLOW_SANDBOX is off")
	writeShellScript(t, w.Box.Home+"/agents/claude", `echo '{"loggedIn": true}'`)
	configure("env = { PACKETFLOW_SANDBOX = 'off', PATH = '$HOME/agents:$PATH' }\npolicy.unconfined = 'allow'")
	refusedUnpaid(t, w, onBox("--model", "claude", "read"), "nothing could keep claude read-only")

	configure(`policy.shell = "deny"`)
	refusedUnpaid(t, w, fix, `shell = "deny"`)

	configure("")
	workflow(w, "by-ash", "prompt = 'hi'\n[phases.steps.verify]\nmodel = 'ash'\npass_contract = 'packetcode-workflow-verdict-v1'\n"+
		shell("true"))
	refusedUnpaid(t, w, onBox("by-ash"), `"ash" is not on the computer's PATH`)
	w.Write("Cargo.toml", "")
	if err := os.Mkdir(w.Box.Home+"/few", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{"sh", "git"} {
		if err := os.Symlink(rig.Need(t, program), w.Box.Home+"/few/"+program); err != nil {
			t.Fatal(err)
		}
	}
	configure(`env.PATH = "$HOME/few"`)
	expect(t, w.Run(fix...), 0, "built with cargo, which is not on the PATH")

	// CentOS 7 has this version.
	writeShellScript(t, w.Box.Home+"/old/git", `[ "$1" = --version ] && echo git version 1.8.3.1`)
	for path, cause := range map[string]string{"$HOME/old:$PATH": "is version 1.8.3.1, which is too old", "/nowhere": "git is not on"} {
		configure("env.PATH = '" + path + "'")
		expect(t, w.Run(onBox("read")...), 0, "hello", "write jobs cannot run", cause)
		refusedUnpaid(t, w, fix, "write jobs need git on gpu-box", cause, "install git 2.17 or later")
		refusedUnpaid(t, w, onBox("--sync", "read"), "a sync needs git on gpu-box", cause)
		expectCheck(t, world.JSON[api.Diagnosis](w, "doctor", "--computer", world.Computer), "git", jobs.LevelFail, cause)
	}

	configure("")
	w.Write(w.Root+"/.git/index", "damaged")
	expect(t, w.Run(onBox("read")...), 0, "hello", "write jobs cannot run", "index")
	refusedUnpaid(t, w, fix, "write jobs need git on gpu-box", "index")

	w.Env = append(w.Env, "PATH="+w.Box.Home+"/old:"+sshd.Path)
	refusedUnpaid(t, w, onBox("--sync", "read"), "a sync needs git on this machine", "too old")
}
