package remoteagent

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	buildPrefix  = "packetflow-agent"
	uploadPrefix = ".upload-"

	// keptBuilds earlier builds stay, so that laptops with different releases
	// do not upload in turn.
	keptBuilds = 3
	// uploadTime is the age past which an unfinished upload is given up.
	uploadTime = time.Hour
)

// install checks this program's file, which was uploaded under a temporary
// name, and renames it. A damaged upload is removed.
func install(wantHash, to string) error {
	upload, err := os.Executable()
	if err != nil {
		return err
	}
	if to, err = absolute(to); err != nil {
		return err
	}
	hash, err := syncAndHash(upload)
	if err != nil {
		return err
	}
	if !strings.EqualFold(hash, wantHash) {
		_ = os.Remove(upload)
		return fmt.Errorf("the upload is damaged: its SHA-256 is %s and should be %s; try again", hash, wantHash)
	}
	if err := os.Rename(upload, to); err != nil {
		return err
	}
	prune(to)
	return nil
}

func syncAndHash(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	// Else a power cut could leave an empty file under the final name.
	_ = file.Sync()
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// prune removes old builds and stale uploads beside the installed one.
func prune(installed string) {
	dir := filepath.Dir(installed)
	entries, _ := os.ReadDir(dir)
	var builds []os.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		switch {
		case err != nil || !info.Mode().IsRegular() || entry.Name() == filepath.Base(installed):
		case strings.HasPrefix(entry.Name(), uploadPrefix):
			if time.Since(info.ModTime()) > uploadTime {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		case strings.HasPrefix(entry.Name(), buildPrefix) && !inUse(filepath.Join(dir, entry.Name())):
			builds = append(builds, info)
		}
	}
	slices.SortFunc(builds, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range builds[min(keptBuilds, len(builds)):] {
		_ = os.Remove(filepath.Join(dir, old.Name()))
	}
}

// holdBuild keeps prune away from this program's file, which a daemon needs
// for each command on macOS, and for its own pages on NFS.
func holdBuild(path string) (release func()) {
	file, err := os.Open(path)
	if err == nil {
		_ = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_RDLCK})
	}
	return func() { _ = file.Close() }
}

func inUse(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	return syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK
}
