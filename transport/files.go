package transport

import (
	"context"
	"io/fs"

	"github.com/packetflow/packetflow/transport/internal/remotefs"
)

// Files is a folder on the computer, for as long as ctx lasts. dir may start
// with ~/ or be relative to the home folder. Reads wait through reconnects,
// and refuse a file of over 4 MiB. A missing file is fs.ErrNotExist, and every
// other failure has jobs.CodeUnreachable. The result is an fs.ReadFileFS and
// an fs.ReadDirFS.
func (l *Link) Files(ctx context.Context, dir string) fs.FS {
	return remotefs.FS{Dir: dir, Read: func(path string, wantsFile bool) (remotefs.Node, error) {
		for {
			conn, err := l.await(ctx, needFiles)
			if err != nil {
				return remotefs.Node{}, err
			}
			if node, err := conn.fetch(ctx, path, wantsFile); err == nil || conn.alive() {
				return node, err
			}
		}
	}}
}

// fetch gets a file from the agent, which takes one round trip where SFTP takes
// two. An agent in an allocation is not asked, since its node may have other files.
func (c *connection) fetch(ctx context.Context, path string, wantsFile bool) (remotefs.Node, error) {
	if wantsFile && c.standIn == nil {
		return remotefs.Agent(ctx, c.session.Host(), path)
	}
	return c.read(ctx, path)
}
