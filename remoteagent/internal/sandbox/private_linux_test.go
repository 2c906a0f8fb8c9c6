package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// BenchmarkPrivateFolder runs a confined `true` beside a shared folder of each
// size. With no entries the folder is not made private.
func BenchmarkPrivateFolder(b *testing.B) {
	if os.Geteuid() != 0 {
		b.Skip("only root can mount without a supervisor")
	}
	for _, entries := range []int{0, 30, 300, MaxTempEntries} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			shared, policy := b.TempDir(), Policy{Confine: true, Keep: b.TempDir(), Stock: b.TempDir()}
			for i := range entries {
				policy.Private = []string{shared}
				if err := os.Mkdir(filepath.Join(shared, fmt.Sprint(i)), 0o755); err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				pid, err := policy.Start("/bin/true", []string{"true"}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: true}})
				if err == nil {
					_, err = syscall.Wait4(pid, nil, 0, nil)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
