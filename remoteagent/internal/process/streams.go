package process

import (
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// maxPipe is the most that a pipe can hold.
const maxPipe = 1 << 20

// streams are the pipes of a command's stdin, stdout and stderr.
type streams struct {
	theirs  []*os.File
	input   *os.File
	outputs []*os.File
	copying sync.WaitGroup
}

func openStreams(c Command) (*streams, error) {
	if c.Terminal != nil {
		return c.Terminal.streams(c), nil
	}
	s := new(streams)
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs = append(s.theirs, read)
	s.input = write
	if c.Stdin == nil {
		_ = write.Close()
	} else {
		// Nobody waits for this: a read of the caller's reader cannot be ended.
		go func() {
			_, _ = io.Copy(write, c.Stdin)
			_ = write.Close()
		}()
	}
	if err = s.addOutput(c.Stdout); err == nil {
		if c.Stderr == c.Stdout {
			s.theirs = append(s.theirs, s.theirs[1])
		} else {
			err = s.addOutput(c.Stderr)
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *streams) addOutput(to io.Writer) error {
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	if to == nil {
		to = io.Discard
	}
	s.theirs = append(s.theirs, write)
	s.outputs = append(s.outputs, read)
	s.copying.Go(func() { drain(to, read) })
	return nil
}

// drain copies until the pipe's end or its deadline. After the deadline it
// takes what the pipe holds, but waits for no process that has kept it open.
func drain(to io.Writer, pipe *os.File) {
	defer pipe.Close()
	buf := make([]byte, 4<<10)
	for {
		n, err := pipe.Read(buf)
		if err != nil {
			break
		}
		_, _ = to.Write(buf[:n])
		if n == len(buf) && n < 64<<10 { // only a talkative command pays for a large buffer
			buf = make([]byte, 64<<10)
		}
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := maxPipe; left > 0; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buf[:n])
			left -= n
		}
	})
}

func (s *streams) closeTheirs() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
}

func (s *streams) close() {
	s.closeTheirs()
	_ = s.input.Close()
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now())
	}
	s.copying.Wait()
}
