package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// lowerThread lowers the priority of this thread, which its children inherit,
// and returns the new nice value. Their disk priority follows from it.
func lowerThread(by int) int {
	const offset = 20 // the system call answers with this less the nice value
	raw, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	nice := min(offset-raw+by, MaxNice)
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, nice) // lowering is always allowed
	return nice
}

// lowerSession gives nice to the session that pid leads. Where the kernel
// shares the processor out by session, a process's own value counts only within
// its session. A user may make ten such changes a second, so it may take tries.
func lowerSession(pid, nice int) {
	file, err := os.OpenFile(fmt.Sprintf("/proc/%d/autogroup", pid), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	fd := int(file.Fd())
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		// Once the process has gone, the write fails otherwise.
		if _, err := unix.Write(fd, []byte(strconv.Itoa(nice))); !errors.Is(err, unix.EAGAIN) {
			return
		}
		time.Sleep(pause)
	}
}
