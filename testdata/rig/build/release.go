package build

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
)

// releaseCommit is the release that later builds keep their promises to.
const releaseCommit = "b857033c2684fba27a45ca827ea8d7fbd91cc64f"

// ReleaseSource returns a folder with the release's source. If the clone lacks
// that commit, the test is skipped, or fails under CI.
func ReleaseSource(t testing.TB) string {
	t.Helper()
	git, tar := rig.Need(t, "git"), rig.Need(t, "tar")
	top, err := command(startDir, git, "rev-parse", "--show-toplevel").Output()
	if err != nil || command(startDir, git, "cat-file", "-e", releaseCommit).Run() != nil {
		rig.Missing(t, "this is not a clone with the release's commit, "+releaseCommit+": in a shallow one, run `git fetch --unshallow`")
	}
	archive, err := command(strings.TrimSpace(string(top)), git, "archive", releaseCommit).Output()
	if err != nil {
		t.Fatalf("git archive %s: %v", releaseCommit, err)
	}
	dir := t.TempDir()
	unpack := command(dir, tar, "-xf", "-")
	unpack.Stdin = bytes.NewReader(archive)
	if output, err := unpack.CombinedOutput(); err != nil {
		t.Fatalf("unpacking the release: %v\n%s", err, output)
	}
	return dir
}

// Release returns the path of the release's packetflow, which has the release's
// agent beside it. The build cache spares it the packages that have not changed.
func Release(t testing.TB) string {
	t.Helper()
	return once(t, "release", func(dir string) (string, error) {
		source, dir := ReleaseSource(t), filepath.Join(dir, "release")
		if _, err := compile(source, dir, "packetflow-agent", false); err != nil {
			return "", err
		}
		return compile(source, dir, "packetflow", false)
	})
}
