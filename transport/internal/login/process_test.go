package login

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestTetheredProgramDiesWithItsParent(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		cmd := tether(command(t.Context(), nil, "/bin/sleep", "3600"))
		cmd.Stdout = os.Stdout
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	t.Parallel()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = []string{"BE_THE_PARENT=1"}
	// Output returns only when the program, too, has let go of the pipe.
	if out, _ := parent.Output(); parent.ProcessState.Exited() {
		t.Fatalf("the parent was not killed: %s", out)
	}
}
