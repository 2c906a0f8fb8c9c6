package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// Listener is a daemon's hold on its address. It is a net.Listener.
type Listener struct {
	address Address
	socket  *net.UnixListener
	lock    *lock
	// dir keeps the state folder's inode from being reused. folder has the
	// shared lock that tells systemd's cleaner to leave the socket alone.
	dir, folder *os.File

	clients  chan net.Conn
	gone     chan struct{}
	stopped  context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
	released sync.Once
}

// Listen takes the address until Close, or fails with ErrRunning.
func Listen(address Address) (_ *Listener, err error) {
	if err := address.makeDir(); err != nil {
		return nil, err
	}
	at, err := address.files()
	if err != nil {
		return nil, err
	}
	l := &Listener{address: address, clients: make(chan net.Conn), gone: make(chan struct{})}
	if l.lock, err = tryLock(at.lifeLock()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.release()
		}
	}()
	// A cleaner of old files may have taken a live daemon's lock file.
	if conn, err := net.Dial("unix", at.socket()); err == nil {
		_ = conn.Close()
		return nil, ErrRunning
	}
	if l.dir, err = os.Open(address.Dir); err != nil {
		return nil, err
	}
	if l.folder, err = os.Open(at.folder()); err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(l.folder.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	// Made now, so that clients need no room on a disk that fills later.
	if err := os.WriteFile(address.proofFile(), nil, 0o600); err != nil {
		return nil, fmt.Errorf("write in the state folder: %w", err)
	}
	_ = os.Remove(at.socket())
	if l.socket, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: at.socket()}); err != nil {
		return nil, err
	}
	l.stopped, l.stop = context.WithCancel(context.Background())
	l.workers.Go(l.receive)
	l.workers.Go(l.watch)
	return l, nil
}

// Accept returns the next client that has proved that it may write in the
// state folder.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		select {
		case conn := <-l.clients:
			if admit(conn) {
				return conn, nil
			}
		case <-l.stopped.Done():
			return nil, net.ErrClosed
		}
	}
}

func admit(conn net.Conn) bool {
	_, err := conn.Write([]byte{admitted})
	if err != nil {
		_ = conn.Close()
	}
	return err == nil
}

// Addr is the socket's address.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Close frees the address for the next daemon. Accepted connections stay open.
func (l *Listener) Close() error {
	l.stopAccepting()
	l.released.Do(l.release)
	return nil
}

func (l *Listener) stopAccepting() {
	l.stop()
	_ = l.socket.Close()
	l.workers.Wait()
}

func (l *Listener) release() {
	l.lock.release()
	_ = l.dir.Close()
	_ = l.folder.Close()
}

// receive vets each client on a goroutine of its own, so that a silent one
// holds up nobody.
func (l *Listener) receive() {
	for {
		conn, err := l.socket.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
		default:
			l.workers.Go(func() { l.vet(conn) })
		}
	}
}

func (l *Listener) vet(conn *net.UnixConn) {
	// The client is hung up on if the listener stops meanwhile.
	keep := context.AfterFunc(l.stopped, func() { _ = conn.Close() })
	ok := proven(conn, l.address)
	if !keep() {
		return
	}
	if ok {
		select {
		case l.clients <- conn:
			return
		case <-l.stopped.Done():
		}
	} else {
		_, _ = conn.Write([]byte{refused})
	}
	_ = conn.Close()
}

// watch bounds the log, and notices when the state folder is deleted.
func (l *Listener) watch() {
	own, err := l.dir.Stat()
	if err != nil {
		return
	}
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-l.stopped.Done():
			return
		case <-tick.C:
		}
		// Any other error may be a passing fault of a network file system.
		now, err := os.Stat(l.address.Dir)
		if errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(own, now) {
			close(l.gone)
			return
		}
		trimLog(l.address.LogFile())
	}
}
