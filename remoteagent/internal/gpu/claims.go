package gpu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// A table's folder has a file for each job that waits for devices or has them.
// The names are numbers, in the order of arrival. A job's agent keeps its file
// locked, so the kernel tells when that agent has died. The files are made, read
// and written only under the lock of guardName.
//
// Agents of different builds share the folder, so this format may only be added to.
const guardName = "guard"

// claim is one such file.
type claim struct {
	jobs.GPUClaim
	Traces
	// Wants are the devices that would do, and Has those that it was given.
	Wants []Device `json:"wants"`
	Has   []Device `json:"has,omitempty"`

	path string
	// orphan says that no agent has the file locked.
	orphan bool
}

// Traces are what a job's processes can be found by, after its agent has died.
type Traces struct {
	Mark string `json:"mark"`
	Temp string `json:"temp"`
}

// guarded calls do with the claims in their order, while no other agent can change them.
func (t *Table) guarded(ctx context.Context, do func([]claim) error) error {
	t.turn.Lock()
	defer t.turn.Unlock()
	guard, err := os.OpenFile(filepath.Join(t.Dir, guardName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer unlock(guard)
	for {
		locked, err := tryLock(guard)
		switch {
		case err != nil:
			return err
		case locked:
			claims, err := t.read()
			if err != nil {
				return err
			}
			return do(claims)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (t *Table) read() (claims []claim, _ error) {
	entries, err := os.ReadDir(t.Dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if _, err := strconv.ParseInt(entry.Name(), 10, 64); err != nil {
			continue
		}
		c, err := readClaim(filepath.Join(t.Dir, entry.Name()))
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has just been given back
		case err != nil:
			return nil, err
		default:
			claims = append(claims, c)
		}
	}
	return claims, nil
}

func readClaim(path string) (c claim, _ error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return c, err
	}
	defer unlock(file)
	// Only an agent that died as it wrote leaves a broken file, and its job had not begun.
	_ = json.NewDecoder(file).Decode(&c)
	c.path = path
	c.orphan, err = tryLock(file)
	if c.orphan { // unless its job has removed it since it was opened
		_, err = os.Stat(path)
	}
	return c, err
}

// create makes and locks the file that comes after all the claims.
func (t *Table) create(claims []claim) (*os.File, error) {
	place := time.Now().UnixNano()
	if len(claims) > 0 { // the clock may have been set back
		last, _ := strconv.ParseInt(filepath.Base(claims[len(claims)-1].path), 10, 64)
		place = max(place, last+1)
	}
	file, err := os.OpenFile(filepath.Join(t.Dir, fmt.Sprintf("%019d", place)), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if _, err := tryLock(file); err != nil {
		unlock(file)
		return nil, err
	}
	return file, nil
}

// write replaces a file's claim. A reader ignores what is left of a longer one.
func write(file *os.File, c claim) error {
	data, err := json.Marshal(c)
	if err == nil {
		_, err = file.WriteAt(data, 0)
	}
	return err
}

func tryLock(file *os.File) (locked bool, _ error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
		return false, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return err == nil, nil
}

// unlock does not leave that to the close, since a child that is being started shares the descriptor for a moment.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}
