package agentbin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
)

func sourceKey(source fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, path)
		fmt.Fprintf(hash, "%q %d\n%s", path, len(data), data)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// build compiles the program in scratch and returns its path.
func (p payload) build(ctx context.Context, source fs.FS, platform string, env []string, scratch string) (string, error) {
	system, arch, _ := strings.Cut(platform, "/")
	env = append(os.Environ(), env...)
	goTool := envlist.LookPath(env, "go")
	if goTool == "" {
		return "", fmt.Errorf(
			"there is no %s for %s, and no go on your PATH to build one: install Go, or put %s-%s-%s from a release beside packetflow",
			p.noun, platform, p.name(), system, arch)
	}
	dir, out := filepath.Join(scratch, "src"), filepath.Join(scratch, p.name())
	if err := os.CopyFS(dir, source); err != nil {
		return "", err
	}
	args := slices.Concat([]string{"build", "-trimpath", "-buildvcs=false"}, p.flags, []string{"-o", out, "./cmd/" + p.name()})
	cmd := exec.CommandContext(ctx, goTool, args...)
	cmd.Dir = dir
	// An empty GOFLAGS would let the value from `go env -w` through.
	cmd.Env = append(env, "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0",
		"GOFLAGS=-mod=readonly", "GOWORK=off", "GO111MODULE=on", "PWD="+dir)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s could not build the %s for %s: %w\n%s",
			goTool, p.noun, platform, err, jobs.Clip(strings.TrimSpace(string(output)), 2000))
	}
	return out, nil
}
