package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// dataChunk bounds a data frame, so that other calls get their turn on the link.
const dataChunk = 64 << 10

// once makes a call whose stream of bytes cannot be sent again.
func (c *client) once(ctx context.Context, name method, params any, talk talker) (reply []byte, err error) {
	s, err := c.session(ctx)
	if err == nil {
		reply, err = s.exchange(ctx, name, params, talk)
	}
	if errors.Is(err, errCut) {
		err = jobs.ErrInterrupted
	}
	return reply, err
}

// dataWriter sends bytes as data frames.
type dataWriter struct{ stream io.Writer }

func (d dataWriter) Write(p []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(p, dataChunk) {
		if err := writeFrame(d.stream, frameData, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// dataReader reads data frames. Only their closing frame gives io.EOF.
type dataReader struct {
	stream io.Reader
	rest   []byte
	err    error
	// ended is called once, when no more data will come.
	ended func()
}

func (d *dataReader) Read(p []byte) (int, error) {
	for len(d.rest) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		f, err := readFrame(d.stream)
		switch {
		case err != nil:
			d.err = io.ErrUnexpectedEOF
		case f.kind == frameData:
			d.rest = f.payload
		case f.kind == frameDone:
			d.err = io.EOF
		default:
			d.err = fmt.Errorf("protocol error: unexpected frame %q", f.kind)
		}
		if d.err != nil {
			d.ended()
		}
	}
	n := copy(p, d.rest)
	d.rest = d.rest[n:]
	return n, nil
}

func downloadTo(w io.Writer) talker {
	return func(stream io.ReadWriter) ([]byte, error) {
		return readSeries(stream, func(f frame) error {
			if f.kind != frameData {
				return fmt.Errorf("protocol error: unexpected frame %q", f.kind)
			}
			_, err := w.Write(f.payload)
			return err
		})
	}
}

// uploadFrom sends r until it ends, or until the server has replied.
func uploadFrom(r io.Reader) talker {
	return func(stream io.ReadWriter) ([]byte, error) {
		type outcome struct {
			reply []byte
			err   error
		}
		replied := make(chan outcome, 1)
		go func() {
			reply, err := plainReply(stream)
			replied <- outcome{reply, err}
		}()
		for chunk := make([]byte, dataChunk); len(replied) == 0; {
			n, readErr := r.Read(chunk)
			if _, err := (dataWriter{stream}).Write(chunk[:n]); err != nil {
				return nil, err
			}
			if readErr == io.EOF {
				if err := writeFrame(stream, frameDone, nil); err != nil {
					return nil, err
				}
				break
			}
			if readErr != nil {
				return nil, readErr
			}
		}
		o := <-replied
		return o.reply, o.err
	}
}

// serveUpload answers a call whose request is followed by data.
func serveUpload[Params, Reply any](in *incoming, do func(context.Context, Params, io.Reader) (Reply, error)) error {
	params, err := decode[Params](in.params)
	if err != nil {
		return err
	}
	data := &dataReader{stream: in.stream, ended: func() { go in.awaitHangUp() }}
	reply, err := do(in.ctx, params, data)
	if err == nil {
		err = writeJSON(in.stream, frameDone, reply)
	}
	if err != nil && in.ctx.Err() == nil {
		_ = writeJSON(in.stream, frameError, jobs.AsError(err))
	}
	// After an early reply the client may be waiting for room to write.
	_, _ = io.Copy(io.Discard, data)
	return nil
}

// resuming passes on a stream that starts over, without the part already seen.
type resuming struct {
	w             io.Writer
	written, skip int64
}

func (r *resuming) Write(p []byte) (int, error) {
	seen := min(r.skip, int64(len(p)))
	r.skip -= seen
	n, err := r.w.Write(p[seen:])
	r.written += int64(n)
	return int(seen) + n, err
}
