package remote

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

// sftpPatience bounds the wait for an SFTP server that neither answers nor
// fails. The agent and the shell can do its work.
const sftpPatience = 5 * time.Second

// files is a connection's SFTP session.
type files struct {
	once sync.Once
	// usable ends when SFTP has failed or has been given up.
	usable context.Context
	giveUp context.CancelFunc
	ready  chan struct{}
	client *sftp.Client // set before ready is closed
}

func (f *files) init(ctx context.Context) {
	f.usable, f.giveUp = context.WithCancel(ctx)
	f.ready = make(chan struct{})
}

// OpenSFTP starts to open SFTP, so that it is ready when it is needed.
func (c *Conn) OpenSFTP() {
	c.files.once.Do(func() { go c.serveSFTP() })
}

func (c *Conn) serveSFTP() {
	defer c.files.giveUp()
	channel, err := c.open("subsystem", "sftp")
	if err != nil {
		return
	}
	context.AfterFunc(c.files.usable, func() { _ = channel.Close() })
	go func() { _, _ = io.Copy(io.Discard, channel.Stderr()) }()
	slow := time.AfterFunc(sftpPatience, c.files.giveUp)
	client, err := sftp.NewClientPipe(heard{channel, c}, channel, sftp.UseConcurrentWrites(true), sftp.MaxConcurrentRequestsPerFile(128))
	slow.Stop()
	if err != nil {
		return
	}
	c.files.client = client
	close(c.files.ready)
	_ = client.Wait()
}

// SFTP returns the SFTP client, or nil if the computer has none that works.
func (c *Conn) SFTP(ctx context.Context) *sftp.Client {
	c.OpenSFTP()
	select {
	case <-c.files.ready:
		if c.files.usable.Err() == nil {
			return c.files.client
		}
	case <-c.files.usable.Done():
	case <-ctx.Done():
	}
	return nil
}
