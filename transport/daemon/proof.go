package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A client opens with one byte that carries a descriptor, open for writing on
// the proof file. Most sandboxes let a job reach any socket, but none lets it
// open that file. The daemon answers with one byte.
const (
	admitted byte = 'Y'
	refused  byte = 'N'
)

// patience bounds every wait for another process of this host.
const patience = time.Minute

// Dial connects to a running daemon, and waits until it has accepted. So a
// daemon that is just exiting gives ErrNotRunning, and not a dead connection.
func Dial(ctx context.Context, address Address) (net.Conn, error) {
	at, err := address.files()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotRunning
	}
	if err != nil {
		return nil, err
	}
	conn, err := connect(ctx, at)
	if err != nil {
		return nil, err
	}
	if err := prove(ctx, conn, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func connect(ctx context.Context, at files) (*net.UnixConn, error) {
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", at.socket())
		switch {
		case err == nil:
			return conn.(*net.UnixConn), nil
		case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
			return nil, ErrNotRunning
		case !errors.Is(err, syscall.EAGAIN):
			return nil, err
		}
		time.Sleep(pollInterval) // the daemon's backlog is full
	}
}

func prove(ctx context.Context, conn *net.UnixConn, address Address) error {
	proof, err := os.OpenFile(address.proofFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("only a process that may write in %s can use its daemon: %w", address.Dir, err)
	}
	defer proof.Close()

	_ = conn.SetDeadline(time.Now().Add(patience))
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	reply := []byte{0}
	_, _, err = conn.WriteMsgUnix(reply, unix.UnixRights(int(proof.Fd())), nil)
	if err == nil {
		_, err = conn.Read(reply)
	}
	switch {
	case !stop():
		return context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the daemon does not answer: see %s", address.LogFile())
	case err != nil:
		return ErrNotRunning
	case reply[0] != admitted:
		return fmt.Errorf("the daemon of %s refused this client", address.Dir)
	}
	return conn.SetDeadline(time.Time{})
}

// proven reads a client's opening byte and judges its descriptor.
func proven(conn *net.UnixConn, address Address) bool {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := conn.ReadMsgUnix([]byte{0}, control)
	if err != nil {
		return false
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return false
	}
	fds, _ := unix.ParseUnixRights(&messages[0])
	ok := false
	for _, fd := range fds {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		file := os.NewFile(uintptr(fd), "proof")
		ok = err == nil && flags&unix.O_ACCMODE == unix.O_WRONLY && isAt(file, address.proofFile())
		_ = file.Close()
	}
	return ok && conn.SetReadDeadline(time.Time{}) == nil
}
