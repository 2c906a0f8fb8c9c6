package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const (
	pollInterval = time.Millisecond
	// A daemon may serve another caller, be told to leave, and exit well before
	// its starter has dialled. It is started again, up to maxRestarts times.
	maxRestarts = 10
)

// Start connects to the daemon, and first runs argv with env if there is none.
// argv must Listen at the address. It runs detached, in the folder /, with its
// output in the log file. A nil env is this process's environment.
//
// Of many callers one starts the daemon, and only after the last has exited.
func Start(ctx context.Context, address Address, argv, env []string) (net.Conn, error) {
	if conn, err := Dial(ctx, address); !errors.Is(err, ErrNotRunning) {
		return conn, err
	}
	if err := address.makeDir(); err != nil {
		return nil, err
	}
	at, err := address.files()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience,
		fmt.Errorf("the daemon did not start within %v: see %s", patience, address.LogFile()))
	defer cancel()

	s := starter{address: address, at: at, argv: argv, env: env}
	defer s.finish()
	for began := time.Now(); ; {
		if err := s.advance(); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pollInterval + time.Since(began)/20):
		}
		if conn, err := Dial(ctx, address); !errors.Is(err, ErrNotRunning) {
			return conn, err
		}
	}
}

// starter is one caller's progress towards a running daemon.
type starter struct {
	address   Address
	at        files
	argv, env []string

	turn    *lock      // held once this caller is the one to start the daemon
	died    chan error // set while a child is starting; nil comes if it may be started again
	spawned int
}

// advance takes whichever step is possible now.
func (s *starter) advance() (err error) {
	if s.turn == nil {
		if s.turn, err = tryLock(s.at.startLock()); err != nil {
			return unlessRunning(err)
		}
	}
	var death error
	if s.died != nil {
		select {
		case death = <-s.died:
			s.died = nil
		default:
			return nil
		}
	}
	// While another daemon has the address, a child's death is no failure.
	life, err := tryLock(s.at.lifeLock())
	if err != nil {
		return unlessRunning(err)
	}
	life.release()
	if death != nil {
		return death
	}
	return s.spawn()
}

func unlessRunning(err error) error {
	if errors.Is(err, ErrRunning) {
		return nil
	}
	return err
}

func (s *starter) finish() {
	if s.turn != nil {
		s.turn.release()
	}
}

func (s *starter) spawn() error {
	path := s.address.LogFile()
	trimLog(path)
	offset := logSize(path)
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("open the daemon's log: %w", err)
	}
	defer log.Close()

	cmd := exec.Command(s.argv[0], s.argv[1:]...)
	if s.argv[0] == "/proc/self/exe" {
		cmd.Args[0] = os.Args[0] // what ps shows
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", s.env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	withholdDescriptors()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	died := make(chan error, 1)
	s.died = died
	s.spawned++
	mayRestart := s.spawned <= maxRestarts
	go func() {
		if err := cmd.Wait(); err == nil && mayRestart {
			died <- nil
			return
		}
		words := lastWords(path, offset)
		if words == "" {
			words = "it left nothing in " + path + "; check that the disk has room"
		}
		died <- fmt.Errorf("the daemon ended as it started (%v): %s", cmd.ProcessState, words)
	}()
	return nil
}

// withholdDescriptors stops children from getting the descriptors that this
// process inherited. A daemon that held such a pipe would hang its reader.
func withholdDescriptors() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}
