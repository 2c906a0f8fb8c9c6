package fetch

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/packetflow/packetflow/jobs/keyed"
)

// ledgerLife is how long the ledger of a folder outlasts the last fetch into it.
const ledgerLife = 365 * 24 * time.Hour

// record is a file as a fetch left it.
type record struct {
	Name string `json:"name"`
	// Output is its name in the run's outputs, if that is another.
	Output []byte `json:"output,omitempty"`
	Run    string `json:"run"`
	// Job and Stamp say which file of the computer it is. The stamp is a number that the computer derives from the
	// file's metadata, and that changes when the file does. Zero matches no file.
	Job   string `json:"job"`
	Stamp uint64 `json:"stamp,omitempty"`
	seal
}

// seal is a local file's size and time as a fetch left it. If either differs later, the user has edited the file.
type seal struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func sealOf(info fs.FileInfo) seal {
	return seal{Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

// ledger remembers what fetches wrote into one folder, as lines of JSON of which
// the later count. It lies outside that folder, where no output can reach it.
// Losing a line is safe: that file then counts as the user's, unless it is identical.
type ledger struct {
	// earlier has the records of the fetches before this one, by name.
	earlier map[string]record
	file    *os.File
	release func()
}

// openLedger waits until no other fetch writes into dir.
func openLedger(ctx context.Context, ledgers, dir string, notice func(string)) (*ledger, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(ledgers, fmt.Sprintf("%.16x", sha256.Sum256([]byte(resolved))))
	// An interrupted fetch takes a moment to wind up, which is not worth a notice.
	slow := time.AfterFunc(time.Second, func() { notice("waiting for another fetch into " + dir) })
	release, err := inUse.LockContext(ctx, path)
	slow.Stop()
	if err != nil {
		return nil, err
	}
	l := &ledger{earlier: map[string]record{}, release: release}
	if err := l.load(path); err != nil {
		release()
		return nil, fmt.Errorf("cannot keep track of what is fetched: %v", err) //nolint:errorlint // it is not the target's disk
	}
	sweep(ledgers)
	return l, nil
}

// load reads the ledger, and writes it anew without the lines that no longer count.
func (l *ledger) load(path string) error {
	if old, err := os.Open(path); err == nil {
		for lines := bufio.NewScanner(old); lines.Scan(); {
			var r record
			if json.Unmarshal(lines.Bytes(), &r) == nil {
				l.earlier[r.Name] = r
			}
		}
		_ = old.Close()
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err != nil {
		return err
	}
	l.file, err = os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(l.file)
	lines := json.NewEncoder(buffered)
	for _, r := range l.earlier {
		_ = lines.Encode(r) // Flush reports it
	}
	err = buffered.Flush()
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		_ = l.file.Close()
	}
	return err
}

// add is safe for concurrent use.
func (l *ledger) add(records []record) error {
	if len(records) == 0 {
		return nil
	}
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	for _, r := range records {
		if err := lines.Encode(r); err != nil {
			return err
		}
	}
	if _, err := l.file.Write(text.Bytes()); err != nil {
		return fmt.Errorf("cannot keep track of what is fetched: %v", err) //nolint:errorlint // it is not the target's disk
	}
	return nil
}

func (l *ledger) close() {
	_ = l.file.Close()
	l.release()
}

func sweep(ledgers string) {
	entries, _ := os.ReadDir(ledgers)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > ledgerLife {
			_ = os.Remove(filepath.Join(ledgers, entry.Name()))
		}
	}
}

// inUse locks each ledger by its path. One controller owns them all, so no file lock is needed.
var inUse keyed.Mutex
