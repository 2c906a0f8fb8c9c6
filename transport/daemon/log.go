package daemon

import (
	"io"
	"os"
	"strings"
)

const (
	maxLog   = 1 << 20
	maxWords = 4 << 10
)

// trimLog cuts a long log down to its last words. It works in place, since
// the daemon has the file open for appending.
func trimLog(path string) {
	if logSize(path) > maxLog {
		_ = os.WriteFile(path, []byte(lastWords(path, 0)+"\n"), 0o600)
	}
}

func logSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// lastWords returns the end of what was logged after the given offset.
func lastWords(path string, offset int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	words, _ := io.ReadAll(io.NewSectionReader(file, max(offset, logSize(path)-maxWords), maxWords))
	return strings.TrimSpace(string(words))
}
