package fetch

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncDisk hands all that is unwritten to the disks, and then has the one that holds dir empty its cache.
func syncDisk(dir *os.File) error {
	err := unix.Sync()
	_ = dir.Sync() // not every file system can
	return err
}
