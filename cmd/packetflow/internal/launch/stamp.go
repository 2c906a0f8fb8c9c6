package launch

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/remoteagent"
)

// ownStamp describes the running executable.
func ownStamp() (api.Stamp, error) {
	file, err := os.Open(remoteagent.Self()[0])
	if err != nil {
		return api.Stamp{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return api.Stamp{}, err
	}
	id, err := identify(file, info.Size())
	if err != nil {
		return api.Stamp{}, err
	}
	stamp := api.Stamp{ID: id, Created: created(file, info)}
	if build, ok := debug.ReadBuildInfo(); ok {
		stamp.Version = build.Main.Version
	}
	return stamp, nil
}

// goBuildID matches the hashes that the go command writes near the start of an
// executable. The last of the four covers the whole file.
var goBuildID = lazy.Regexp(`/[\w-]{20}/[\w-]{20}/[\w-]{20}`)

// identify names an executable by its content. Every command does so, which is
// why it reads the whole file only if there is no build id to stand for it.
func identify(file io.Reader, size int64) (string, error) {
	const headSize = 32 << 10
	var head bytes.Buffer
	head.Grow(headSize + bytes.MinRead)
	if _, err := head.ReadFrom(io.LimitReader(file, headSize)); err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, size)
	hash.Write(head.Bytes())
	if !goBuildID().Match(head.Bytes()) {
		if _, err := io.Copy(hash, file); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}

// created is when a file was made, which `touch` cannot advance. A file system
// that keeps no such time has only that of the last change to offer.
func created(file *os.File, info os.FileInfo) time.Time {
	if birth, ok := birthTime(file); ok {
		return birth
	}
	return info.ModTime()
}
