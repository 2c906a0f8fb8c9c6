package deputy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/jobs"
)

// Home is a deputy's folder. Beside state.db it has files that name the build which the agent is to start, and the
// host on which a deputy runs now. The login hosts of a cluster share the folder, and only one of them may use it.
type Home struct {
	Dir string
	// Build names this deputy's program. Order ranks it among others, and is what controller.Build gives.
	Build string
	Order int64

	mu sync.Mutex
}

const (
	// stampFile describes the installation that brought the build on record.
	stampFile = "stamp.json"
	// A deputy touches its awake file once every beat. One that has not done so for silence counts as gone.
	beat, silence = 10 * time.Second, time.Minute
)

func (h *Home) path(name string) string { return filepath.Join(h.Dir, name) }

// write replaces a file whole. It writes nothing if the file has that content already, so a deputy can start on a
// full disk.
func (h *Home) write(name string, data []byte) error {
	if now, err := os.ReadFile(h.path(name)); err == nil && bytes.Equal(now, data) {
		return nil
	}
	file, err := os.CreateTemp(h.Dir, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), h.path(name))
}

// Occupy claims the folder for this host. It fails while a deputy on another one uses it.
func (h *Home) Occupy() error {
	host, _ := os.Hostname()
	other, _ := os.ReadFile(h.path(jobs.DeputyAwakeFile))
	info, err := os.Stat(h.path(jobs.DeputyAwakeFile))
	if err == nil && string(other) != host && time.Since(info.ModTime()) < silence {
		return jobs.Errorf(jobs.CodeUnreachable,
			"handed-off runs are driven from the host %.100s, and this login reached %s: add the computer with that host's own address",
			other, host)
	}
	return h.write(jobs.DeputyAwakeFile, []byte(host))
}

// Settle records this build as the one that the agent is to start. Call it once the state has opened.
func (h *Home) Settle() error { return h.write(jobs.DeputyBuildFile, []byte(h.Build)) }

// StayAwake renews the claim until ctx ends.
func (h *Home) StayAwake(ctx context.Context) {
	for {
		now := time.Now()
		_ = os.Chtimes(h.path(jobs.DeputyAwakeFile), now, now) // the state's own lock still stands
		select {
		case <-time.After(beat):
		case <-ctx.Done():
			return
		}
	}
}

// Vacate gives the claim up. Call it only with nothing left to do, since the agent restarts a deputy whose claim
// it finds.
func (h *Home) Vacate() { _ = os.Remove(h.path(jobs.DeputyAwakeFile)) }

// OlderThan reports whether a caller's deputy should replace this one. The first
// caller that has this very build says which installation it came from.
func (h *Home) OlderThan(caller handoff.Caller) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	var own api.Stamp
	data, _ := os.ReadFile(h.path(stampFile))
	if json.Unmarshal(data, &own) != nil || own.ID != h.Build {
		own = api.Stamp{ID: h.Build}
		if caller.Stamp.ID == h.Build {
			_ = h.writeStamp(caller.Stamp) // without one, any other build of its format replaces it
		}
	}
	return rpc.Caller{Build: caller.Build, Stamp: caller.Stamp}.Replaces(h.Order, own)
}

// appoint records another build, which must be installed, as the one that the agent is to start.
func (h *Home) appoint(stamp api.Stamp) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.write(jobs.DeputyBuildFile, []byte(stamp.ID)); err != nil {
		return err
	}
	return h.writeStamp(stamp)
}

func (h *Home) writeStamp(stamp api.Stamp) error {
	data, err := json.Marshal(stamp)
	if err != nil {
		return err
	}
	return h.write(stampFile, data)
}
