package launch

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func birthTime(file *os.File) (birth time.Time, known bool) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return time.Unix(stat.Btim.Unix()), err == nil && stat.Btim.Sec > 0
}
