package deputies

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const (
	// maxProgram is several times a deputy's size.
	maxProgram = 256 << 20
	// keepUnused is how long a build stays that no deputy has on record.
	keepUnused = 24 * time.Hour
)

// InstallDeputy implements jobs.Deputies. It ends in a rename, so two can run at
// once, and neither writes to a program that is running.
func (m Manager) InstallDeputy(_ context.Context, want string, gzipped io.Reader) error {
	if len(want) != 2*sha256.Size || !word().MatchString(want[:16]) {
		return jobs.Errorf(jobs.CodeInvalid, "%.80q is no SHA-256", want)
	}
	to := m.program(want[:16])
	// The agent's own installer removes an upload of this name that was left behind.
	file, err := os.CreateTemp(filepath.Dir(to), ".upload-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	got, err := unpack(file, gzipped)
	if err := errors.Join(err, file.Chmod(0o700), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("cannot write the deputy to %s: %w", filepath.Dir(to), err)
	}
	if got != want {
		return fmt.Errorf("the upload of the deputy is damaged: its SHA-256 is %s and should be %s; try again", got, want)
	}
	m.pruneBuilds()
	return os.Rename(file.Name(), to)
}

func unpack(w io.Writer, gzipped io.Reader) (sha string, _ error) {
	program, err := gzip.NewReader(gzipped)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(w, sum), io.LimitReader(program, maxProgram))
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (m Manager) pruneBuilds() {
	var used []string
	for _, name := range m.names() {
		used = append(used, m.program(m.read(name, jobs.DeputyBuildFile)))
	}
	dir := filepath.Dir(m.program(""))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		unused := strings.HasPrefix(entry.Name(), programPrefix) && !slices.Contains(used, path)
		if err == nil && unused && time.Since(info.ModTime()) > keepUnused {
			_ = os.Remove(path)
		}
	}
}
