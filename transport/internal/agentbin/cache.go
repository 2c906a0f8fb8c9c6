package agentbin

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Binary is an agent that is ready to send.
type Binary struct {
	// SHA256 is the hash of the program before compression, in hex.
	SHA256 string
	path   string
}

// Build is the short form of the hash, which names the agent on a computer.
func (b Binary) Build() string { return b.SHA256[:16] }

// Bytes returns the program, gzipped or as it runs.
func (b Binary) Bytes(gzipped bool) ([]byte, error) {
	data, err := os.ReadFile(b.path)
	if err != nil || gzipped {
		return data, err
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, so delete it: %w", b.path, err)
	}
	return io.ReadAll(r)
}

// cache is a folder of files named PLATFORM-KEY-SHA256.gz, so that a look-up
// reads nothing but the folder.
type cache string

const keepReplaced = 7 * 24 * time.Hour

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func prefix(tag, key string) string { return tag + "-" + key[:16] + "-" }

func (c cache) get(tag, key string) (Binary, bool) {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(entry.Name(), prefix(tag, key))
		if sum := strings.TrimSuffix(rest, ".gz"); ok && len(sum) == 2*sha256.Size {
			return Binary{SHA256: sum, path: filepath.Join(string(c), entry.Name())}, true
		}
	}
	return Binary{}, false
}

// put stores the program whose path produce returns.
func (c cache) put(tag, key string, produce func(scratch string) (string, error)) (Binary, error) {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return Binary{}, err
	}
	scratch, err := os.MkdirTemp(string(c), tag+"-scratch-")
	if err != nil {
		return Binary{}, err
	}
	defer os.RemoveAll(scratch)
	path, err := produce(scratch)
	if err != nil {
		return Binary{}, err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return Binary{}, err
	}
	packed := filepath.Join(scratch, "agent.gz")
	if err := writeGzip(packed, program); err != nil {
		return Binary{}, err
	}
	c.prune(tag)
	binary := Binary{SHA256: digest(program)}
	binary.path = filepath.Join(string(c), prefix(tag, key)+binary.SHA256+".gz")
	return binary, os.Rename(packed, binary.path)
}

// writeGzip packs the two halves side by side, since a first run waits for it.
// Gzip reads members that follow one another as one file.
func writeGzip(path string, data []byte) error {
	var members [2]bytes.Buffer
	var packing sync.WaitGroup
	for i, half := range [][]byte{data[:len(data)/2], data[len(data)/2:]} {
		packing.Go(func() {
			w := gzip.NewWriter(&members[i])
			_, _ = w.Write(half) // a buffer cannot fail
			_ = w.Close()
		})
	}
	packing.Wait()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.MultiReader(&members[0], &members[1]))
	return errors.Join(err, file.Sync(), file.Close())
}

func (c cache) prune(tag string) {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), tag+"-") && time.Since(info.ModTime()) > keepReplaced {
			_ = os.RemoveAll(filepath.Join(string(c), entry.Name()))
		}
	}
}
