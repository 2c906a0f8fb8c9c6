package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// useCopy makes the world's packetflow a copy of binary, with suffix added.
func useCopy(t *testing.T, w *world.World, binary, suffix string) string {
	t.Helper()
	w.Binary = filepath.Join(t.TempDir(), "packetflow")
	writeProgram(t, w.Binary, readFile(t, binary)+suffix)
	return w.Binary
}

// controllerAfterACommand is the pid of the controller that binary ends up with.
func controllerAfterACommand(w *world.World, binary string) int {
	w.Binary = binary
	w.OK("workflows", "runs")
	return world.JSON[api.Controller](w, "controller", "status").PID
}

func TestNeitherTouchNorACopyMakesABuildNewer(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	older := useCopy(t, w, w.Binary, "")
	first := controllerAfterACommand(w, older)
	newer := useCopy(t, w, older, "\n")
	second := controllerAfterACommand(w, newer)
	if second == first {
		t.Fatal("the newer build kept the older controller")
	}

	touch(t, older, time.Now().AddDate(1, 0, 0))
	if controllerAfterACommand(w, older) != second {
		t.Error("the older build replaced the controller once it was touched")
	}
	if controllerAfterACommand(w, useCopy(t, w, newer, "")) != second {
		t.Error("a copy replaced its original's controller")
	}
}
