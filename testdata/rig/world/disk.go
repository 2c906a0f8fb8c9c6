package world

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
)

// diskSize holds the state of the longest fault test, and is quick to fill.
const diskSize = "64m"

// Disk is a small file system that really runs out of room. It is a tmpfs in a
// mount namespace of its own, so even a killed test leaves no mount behind.
type Disk struct {
	t testing.TB
	// holder is the process whose namespace has the mount.
	holder int
	// dir reaches the mount from outside that namespace.
	dir string
}

// mountDisk mounts a Disk on path until the test ends. Where that is not
// possible the test is skipped, or fails under CI.
func mountDisk(t testing.TB, path string) *Disk {
	t.Helper()
	rig.Need(t, "nsenter")
	args := []string{"--mount"}
	if os.Getuid() != 0 {
		args = append(args, "--map-current-user", "--keep-caps")
	}
	// The shell lives until its stdin is closed.
	const script = `mkdir -p "$1"; mount -t tmpfs -o size="$2",mode=700 tmpfs "$1"; echo mounted; read -r _`
	holder := exec.Command(rig.Need(t, "unshare"), append(args, "sh", "-ec", script, "sh", path, diskSize)...)
	var complaint strings.Builder
	holder.Stderr = &complaint
	stdin, inErr := holder.StdinPipe()
	stdout, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		_ = holder.Wait()
		rig.Missing(t, "cannot mount a small disk: "+complaint.String())
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = holder.Wait()
	})
	pid := holder.Process.Pid
	return &Disk{t: t, holder: pid, dir: fmt.Sprintf("/proc/%d/root%s", pid, path)}
}

// enter wraps argv so that it runs in dir, and sees the disk. No process stands
// between the test and the program, so signals reach it.
func (d *Disk) enter(dir string, argv []string) []string {
	nsenter := []string{"nsenter", "--target", strconv.Itoa(d.holder), "--mount"}
	if os.Getuid() != 0 {
		nsenter = append(nsenter, "--user", "--preserve-credentials")
	}
	return slices.Concat(nsenter, []string{"env", "--chdir", dir}, argv)
}

func (d *Disk) filler() string { return filepath.Join(d.dir, "filler") }

// Fill takes all the room that is left. As on most file systems, what a file
// holds already can still be overwritten.
func (d *Disk) Fill() {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		d.t.Fatal(err)
	}
	defer file.Close()
	zeros := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(zeros)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

// Free gives back the room that Fill took.
func (d *Disk) Free() {
	d.t.Helper()
	if err := os.RemoveAll(d.filler()); err != nil {
		d.t.Fatal(err)
	}
}
