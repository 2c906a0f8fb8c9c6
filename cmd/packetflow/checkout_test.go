package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// manyFiles is enough for the renames of an apply to be caught half-way.
const manyFiles = 400

// applying is an apply that changes manyFiles, each with an uncommitted line.
type applying struct {
	*world.World
	t *testing.T
}

func (a applying) file(i int) string { return filepath.Join(a.Repo, "many", fmt.Sprint(i)) }

func (a applying) writeAll(text string) {
	for i := range manyFiles {
		a.Write(a.file(i), text)
	}
}

// changed counts the files that have the job's line. All must have the user's.
func (a applying) changed() (count int) {
	a.t.Helper()
	for i := range manyFiles {
		switch text := readFile(a.t, a.file(i)); text {
		case "mine\njob\n":
			count++
		case "mine\n":
		default:
			a.t.Fatalf("%s holds %q", a.file(i), text)
		}
	}
	return count
}

func (a applying) journal(name string) bool {
	_, err := os.Stat(filepath.Join(a.Repo, ".git", "packetflow-apply", name))
	return err == nil
}

// signal sends a signal to those of the world's processes that have word in their command line.
func (a applying) signal(word string, signal syscall.Signal) {
	for pid, args := range a.Processes() {
		if strings.Contains(args, word) {
			_ = syscall.Kill(pid, signal)
		}
	}
}

const localAgent = " serve --state-dir "

// halfWay starts an apply, and stops the agent when some files have changed.
func (a applying) halfWay() *world.Process {
	a.t.Helper()
	for range 20 {
		a.writeAll("mine\n")
		agent := world.JSON[api.ComputerStatus](a.World, "computers", "status", "local").Agent.PID
		apply := a.Start("workflows", "apply", "last")
		for readFile(a.t, a.file(0)) == "mine\n" && apply.Output() == "" {
			time.Sleep(100 * time.Microsecond)
		}
		if syscall.Kill(agent, syscall.SIGSTOP) == nil {
			if a.changed() < manyFiles/2 {
				return apply
			}
			_ = syscall.Kill(agent, syscall.SIGCONT)
		}
		expect(a.t, apply.Wait(), 0)
	}
	a.t.Skip("no apply could be caught half-way")
	return nil
}

func TestAnApplyThatIsStoppedHalfWayLeavesAllOrNothing(t *testing.T) {
	t.Parallel()
	a := applying{world.New(t, world.Options{NoBox: true}), t}
	t.Cleanup(func() { a.signal(localAgent, syscall.SIGCONT) })
	a.writeAll("mine\n")
	workflow(a.World, "edit", "allow_write = true\n"+shell(`for f in many/*; do echo job >>$f; done`))
	a.OK("workflows", "run", "edit")
	whole := func(after string) {
		t.Helper()
		if count := a.changed(); count != 0 && count != manyFiles {
			t.Fatalf("after %s, %d of %d files have changed", after, count, manyFiles)
		}
	}
	settled := func() bool { return !a.journal("") }

	// The command returns only once the checkout is whole.
	apply := a.halfWay()
	apply.Signal(os.Interrupt)
	time.AfterFunc(200*time.Millisecond, func() { a.signal(localAgent, syscall.SIGCONT) })
	if result := apply.Wait(); result.Code != 0 {
		expect(t, result, 130, "none of the work, or all of it")
	}
	whole("Ctrl-C")

	apply = a.halfWay()
	apply.Signal(syscall.SIGKILL)
	a.signal(localAgent, syscall.SIGKILL)
	rig.Eventually(t, "the guard to put the files back", settled)
	whole("a kill of the command and the agent")

	for what, kill := range map[string]func(){
		"controller": func() { crashController(t, a.World); a.signal(localAgent, syscall.SIGCONT) },
		"agent":      func() { a.signal(localAgent, syscall.SIGKILL) },
	} {
		apply = a.halfWay()
		kill()
		expect(t, apply.Wait(), 0)
		if a.changed() != manyFiles {
			t.Errorf("the apply did not outlive its %s", what)
		}
	}

	// As in a power cut, nothing is left to clean up.
	apply = a.halfWay()
	apply.Signal(syscall.SIGKILL)
	a.signal("undo-apply", syscall.SIGKILL)
	crashController(t, a.World)
	a.signal(localAgent, syscall.SIGKILL)
	expect(t, a.Run("workflows", "apply", "last"), 0, "was killed half-way, and has now been undone", "to 400 files")
	if a.changed() != manyFiles || !settled() {
		t.Errorf("the next apply did not finish the work")
	}
}
