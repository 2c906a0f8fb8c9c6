package daemon

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// lock is a file lock that leaves no file behind, unless its holder is killed.
type lock struct{ file *os.File }

// tryLock fails with ErrRunning if the lock is held.
func tryLock(path string) (*lock, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		// The last holder may have removed the file since it was opened.
		if err == nil && isAt(file, path) {
			return &lock{file}, nil
		}
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrRunning
		}
		if err != nil {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
}

func (l *lock) release() {
	if isAt(l.file, l.file.Name()) {
		_ = os.Remove(l.file.Name())
	}
	_ = l.file.Close()
}
