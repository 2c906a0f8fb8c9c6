package remote

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// command is all that the login shell is asked to parse. The script follows
// on stdin, as a line that any shell can run: so it also runs when an rc file
// replaces the login shell, and this command with it. Only then is $0 not
// "direct".
const command = `/bin/sh -c 'read -r line; eval "$line" direct'`

// Say defines a Script's say, for a script that goes on in another shell.
const Say = `say() { printf '%s %s\n' "$marker" "$*"; }`

const (
	startLimit = 30 * time.Second
	maxLine    = 16 << 10
	bulk       = 32 << 10
)

var (
	// ErrEnded is a script that ended without saying what was awaited.
	ErrEnded = errors.New("the command ended early")

	errNoStart = errors.New("the login shell did not run the command in " + startLimit.String() +
		": make its startup files (such as ~/.bashrc) ask nothing and start no other shell unless the session is interactive")
	// errReplaced is a script that may have lost the bytes that followed it.
	errReplaced = errors.New("the login shell was replaced")
)

// Script is a running sh script. It reports with `say WORD...`, which prints
// a line behind a random marker, held in $marker; all other output is skipped.
// After the marker alone on a line, the output is a stream for Read.
type Script struct {
	conn    *Conn
	channel ssh.Channel
	ctx     context.Context
	stop    context.CancelCauseFunc

	started chan struct{}
	said    chan string // closed when the output ends or becomes a stream
	stream  *io.PipeReader

	noise, stderr tail
	stderrDone    chan struct{}
}

// Start runs script. The caller closes it.
func (c *Conn) Start(script string) (*Script, error) { return c.start(c.openShell, script, false) }

// start runs script on a channel from open. eager says that the caller writes to it before it has
// said anything. The script then fails with errReplaced if the login shell may have eaten that.
func (c *Conn) start(open opener, script string, eager bool) (*Script, error) {
	channel, err := open()
	if err != nil {
		return nil, fmt.Errorf("cannot start a command: %w", c.explain(err))
	}
	stream, feed := io.Pipe()
	s := &Script{
		conn: c, channel: channel, stream: stream,
		started: make(chan struct{}), said: make(chan string), stderrDone: make(chan struct{}),
	}
	s.ctx, s.stop = context.WithCancelCause(c.ctx)
	context.AfterFunc(s.ctx, func() {
		_ = stream.Close()
		_ = channel.Close()
	})
	marker := rand.Text()
	go func() {
		defer close(s.stderrDone)
		_, _ = io.Copy(&s.stderr, channel.Stderr())
	}()
	go func() {
		defer feed.Close()
		output := bufio.NewReaderSize(heard{channel, c}, maxLine)
		streaming := s.listen(output, marker, eager)
		close(s.said)
		if streaming {
			_, _ = io.Copy(feed, output)
		}
	}()
	prelude := "marker=" + marker + "; " + Say + `; say "$0"` + "\n"
	// A failed write shows as the end of the output, with the shell's reason.
	_, _ = io.WriteString(channel, launcher(prelude+script)+"\n")
	return s, nil
}

// opener starts command on a new channel.
type opener func() (ssh.Channel, error)

// openSpare fails at once if the server allows no more sessions.
func (c *Conn) openSpare() (ssh.Channel, error) { return c.open("exec", command) }

// openShell gives up SFTP on a server that allows one session at a time, and
// waits for a session that was just closed to be counted out.
func (c *Conn) openShell() (ssh.Channel, error) {
	for try := 0; ; try++ {
		channel, err := c.open("exec", command)
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused || try == 10 {
			return channel, err
		}
		c.files.giveUp()
		time.Sleep(time.Duration(try) * 50 * time.Millisecond)
	}
}

// explain prefers the reason why the connection ended to its symptom.
func (c *Conn) explain(err error) error {
	if errors.Is(err, io.EOF) {
		c.awaitCut()
	}
	if cause := c.Err(); cause != nil {
		return cause
	}
	return err
}

// listen passes on what the script says, and reports whether a stream follows.
func (s *Script) listen(output *bufio.Reader, marker string, eager bool) bool {
	slow := time.AfterFunc(startLimit, func() { s.stop(errNoStart) })
	defer slow.Stop()
	for first := true; ; {
		line, err := output.ReadSlice('\n')
		_, text, marked := strings.Cut(string(line), marker)
		text = strings.TrimSuffix(strings.TrimPrefix(text, " "), "\n")
		switch {
		case !marked:
			_, _ = s.noise.Write(line)
		case first:
			first = false
			slow.Stop()
			s.noise.take()
			if text != "direct" {
				s.conn.replaced.Store(true)
				s.conn.files.giveUp()
				if eager {
					s.stop(errReplaced)
					return false
				}
			}
			close(s.started)
		case text == "":
			return true
		default:
			select {
			case s.said <- text:
			case <-s.ctx.Done():
				return false
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return false
		}
	}
}

// Next returns the first word and the rest of what the script says next.
func (s *Script) Next(ctx context.Context) (word, rest string, err error) {
	select {
	case text, ok := <-s.said:
		if !ok {
			return "", "", s.ended()
		}
		word, rest, _ = strings.Cut(text, " ")
		return word, rest, nil
	case <-s.ctx.Done():
		return "", "", context.Cause(s.ctx)
	case <-ctx.Done():
		return "", "", context.Cause(ctx)
	}
}

// ended explains the end of the output.
func (s *Script) ended() error {
	if cause := context.Cause(s.ctx); cause != nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
	select {
	case <-s.stderrDone:
	case <-time.After(time.Second):
	}
	if text := Clean(s.noise.take() + "\n" + s.stderr.take()); text != "" {
		return fmt.Errorf("%w: %s", ErrEnded, text)
	}
	s.conn.awaitCut()
	return cmp.Or(s.conn.Err(), ErrEnded)
}

// awaitCut gives a cut, which ends the channels first, time to end the connection.
func (c *Conn) awaitCut() {
	select {
	case <-c.ctx.Done():
	case <-time.After(100 * time.Millisecond):
	}
}

func (s *Script) Read(p []byte) (int, error) { return s.stream.Read(p) }

// Write counts bulk as a sign of life: SSH's window lets it go on only while
// the other end reads, and the reply to a probe may be stuck far behind it.
func (s *Script) Write(p []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(p, bulk) {
		n, err := s.channel.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
		if n == bulk {
			s.conn.received.Add(1)
			s.conn.sent.Add(1)
		}
	}
	return written, nil
}

// Send writes data to the script's stdin and closes that.
func (s *Script) Send(data []byte) error {
	if _, err := s.Write(data); err != nil {
		return err
	}
	return s.channel.CloseWrite()
}

// Ended reports whether the script is known to have ended.
func (s *Script) Ended() bool {
	select {
	case <-s.stderrDone:
		return true
	default:
		return false
	}
}

// Close hangs up on the script without waiting for it.
func (s *Script) Close() error {
	s.stop(nil)
	return nil
}

// Ask runs script and returns the first thing that it says.
func (c *Conn) Ask(ctx context.Context, script string) (word, rest string, err error) {
	s, err := c.Start(script)
	if err != nil {
		return "", "", err
	}
	defer s.Close()
	return s.Next(ctx)
}
