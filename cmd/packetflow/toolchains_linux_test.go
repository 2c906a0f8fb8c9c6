package main

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const javaTempFile = `cd "$TMPDIR"
echo 'class T { public static void main(String[] a) throws Exception { java.io.File.createTempFile("abc", "").delete(); } }' >T.java
java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC T.java && echo made`

// giveToBox makes the server's account the owner of what the test wrote for it.
func giveToBox(t *testing.T, w *world.World, dir string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, w.Box.UID, -1) })
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatWorksOverSSHWorksInAJob(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"java", "python3", "ccache", "cc"} {
		rig.Need(t, program)
	}
	w := world.New(t, world.Options{SSH: sshd.Options{Unprivileged: true}, Script: obedient, Project: fstest.MapFS{
		"gradlew": {Mode: 0o755, Data: []byte("#!/bin/sh\nmkdir -p ~/.gradle/wrapper && echo \"$GRADLE_OPTS\"\n")},
	}})
	home := w.Box.Home
	longTemp := home + "/" + strings.Repeat("T", 55-len(home)) // 56 bytes, as on macOS
	w.Write(home+"/.profile", "export TMPDIR="+longTemp+" XDG_RUNTIME_DIR=~/run GRADLE_OPTS=-Xmx1g PATH=$PATH:~/bin\n"+
		"umask 002; ulimit -S -n 777; ulimit -S -s 4444\n")
	w.Write(longTemp+"/mine", "")
	w.Write(home+"/run/ccache-tmp/from-an-earlier-build", "")
	writeProgram(t, home+"/bin/cargo", "")
	giveToBox(t, w, home)
	scratch, yours := "/tmp/"+rand.Text(), "/tmp/"+rand.Text()
	w.Write(yours+"/data", "your data")
	t.Cleanup(func() { _ = os.RemoveAll(yours) })
	giveToBox(t, w, yours)

	for _, tc := range []struct{ name, command, want string }{
		{"java", javaTempFile, "made"},
		{"multiprocessing", `python3 -c 'import multiprocessing as m; print(m.Manager().list([7]))'`, "[7]"},
		{"own-tmpdir", `cd "$TMPDIR" && pwd -P`, longTemp + "/"},
		{"gradlew", "./gradlew", "-Dorg.gradle.daemon=false -Xmx1g"},
		{"ccache", `cd "$TMPDIR" && echo 'int x;' >x.c && ccache cc -c x.c && ls x.o`, "x.o"},
		{"runtime-folder", `mkdir "$XDG_RUNTIME_DIR/tool" && echo made`, "made"},
		{"cargo-lock", "true >>~/.cargo/.package-cache && echo locked", "locked"},
		{"tmp", "echo kept >" + scratch + " && mkdir /var" + scratch + " && cat " + scratch, "kept"},
		{"tmp-is-for-all-users", "stat -c %a /tmp", "1777"},
		{"tmp-is-fresh", "test -e " + scratch + " || echo gone", "gone"},
		{"tmp-shows-yours", "cd " + yours + " && ! touch new && ! touch ~/new && ! rm data && cat data", "your data"},
		{"tmp-socket", `python3 -c 'import socket as s, sys
a, b = s.socket(s.AF_UNIX), s.socket(s.AF_UNIX)
a.bind(sys.argv[1]); a.listen(); b.connect(sys.argv[1]); print("connected")' ` + scratch, "connected"},
		{"ssh", "ssh -G -T example.invalid", "hostname example.invalid"},
		{"no-privileges", "grep CapEff /proc/self/status", "0000000000000000"},
		{"limits", "echo $(umask) $(ulimit -n) $(ulimit -s)", "0002 777 4444"},
	} {
		workflow(w, tc.name, shell(tc.command))
		result := w.Run("workflows", "run", "--computer", world.Computer, tc.name)
		if result.Code != 0 || !strings.Contains(result.Stdout, tc.want) {
			t.Errorf("%s: want %q: %v", tc.name, tc.want, result)
		}
	}
	workflow(w, "two-commands", `prompt = """
call shell {"command": "echo between commands >`+scratch+`"}
call shell {"command": "until cat `+scratch+`; do sleep 0.1; done", "timeout": 30}"""`)
	expect(t, w.Run("workflows", "run", "--computer", world.Computer, "two-commands"), 0, "between commands")
	if _, err := os.Lstat(scratch); err == nil {
		t.Errorf("a job wrote %s in the computer's own /tmp", scratch)
	}
	if left, _ := os.ReadDir(longTemp); len(left) != 1 {
		t.Errorf("left in the user's TMPDIR: %v", left)
	}
	expectCheck(t, world.JSON[api.Diagnosis](w, "doctor", "--computer", world.Computer), "/tmp", jobs.LevelOK, "its own")

	workflow(w, "stage", "allow_write = true\n"+shell("touch new && git add new"))
	expect(t, w.Run("workflows", "run", "--computer", world.Computer, "stage"), 0, "1 file")
}

func TestWithoutMountNamespacesTheCauseAndTheSettingAreNamed(t *testing.T) {
	t.Parallel()
	rig.Need(t, "java")
	w := world.New(t, world.Options{NoBox: true})
	rig.KernelLacks(t, unix.SYS_UNSHARE)
	expectCheck(t, world.JSON[api.Diagnosis](w, "doctor"), "/tmp", jobs.LevelWarn, "writable")
	workflow(w, "java", shell(javaTempFile))
	expect(t, w.Run("workflows", "run", "java"), 0, "made")

	workflow(w, "fixed", shell("file=$(mktemp /var/tmp/fixed.XXXXXX) && rm $file"))
	refused := world.JSON[api.Run](w, "workflows", "run", "fixed")
	setting := regexp.MustCompile(`the sandbox keeps .* set (writable = .*) under (\[policy\])`).FindStringSubmatch(string(refused.Error))
	if setting == nil {
		t.Fatalf("no setting is named in %q", refused.Error)
	}
	w.Write(w.State+"/config.toml", setting[2]+"\n"+setting[1]+"\n")
	w.OK("workflows", "run", "fixed")
}
