// Package rig holds what the test suites and the benchmark share. Its
// sub-packages start the real programs and the scripted model server that
// packetflow is tested against. Nothing here is part of the product.
package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Need returns the path of an outside program. Without it the test is
// skipped, or fails under CI, where nothing may be skipped silently.
func Need(t testing.TB, program string) string {
	t.Helper()
	for _, name := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, program+" is not installed")
	return ""
}

// Missing skips the test for the given reason, or fails it under CI.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Eventually waits until done reports true. The limit only catches a hang.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
