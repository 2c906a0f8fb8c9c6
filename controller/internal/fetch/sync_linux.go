package fetch

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncDisk writes out the file system that holds dir. That is much quicker than a sync of each small file.
func syncDisk(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) }
