package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/packetflow/packetflow/jobs"
)

// A frame is one byte of kind, a big-endian uint32 length, and the payload.
type frameKind byte

const (
	frameRequest frameKind = 'Q' // opens a stream: a request
	frameItem    frameKind = 'I' // one JSON value of a series
	frameData    frameKind = 'D' // raw bytes
	frameDone    frameKind = 'K' // ends a series: the JSON reply
	frameError   frameKind = 'E' // ends a series: a jobs.Error
)

const (
	headerSize = 5
	maxFrame   = 32 << 20
)

// errCut marks a stream that ended before its closing frame. yamux reports a
// cut link as a clean EOF, so only that frame means success.
var errCut = errors.New("the link was cut")

type frame struct {
	kind    frameKind
	payload []byte
}

func writeFrame(w io.Writer, kind frameKind, payload []byte) error {
	if len(payload) > maxFrame {
		return jobs.Errorf(jobs.CodeInvalid, "a message of %d bytes is over the link's limit of %d", len(payload), maxFrame)
	}
	buf := make([]byte, headerSize, headerSize+len(payload))
	buf[0] = byte(kind)
	binary.BigEndian.PutUint32(buf[1:], uint32(len(payload)))
	if _, err := w.Write(append(buf, payload...)); err != nil {
		return fmt.Errorf("%w: %w", errCut, err)
	}
	return nil
}

func writeJSON(w io.Writer, kind frameKind, value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFrame(w, kind, payload)
}

// readFrame allocates only as bytes arrive, so a false length costs nothing.
func readFrame(r io.Reader) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, fmt.Errorf("%w: %w", errCut, err)
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrame {
		return frame{}, fmt.Errorf("protocol error: a frame of %d bytes is over the limit of %d", size, maxFrame)
	}
	var payload bytes.Buffer
	if _, err := io.CopyN(&payload, r, int64(size)); err != nil {
		return frame{}, fmt.Errorf("%w: %w", errCut, err)
	}
	return frame{kind: frameKind(header[0]), payload: payload.Bytes()}, nil
}

func decode[T any](payload []byte) (T, error) {
	var value T
	if err := json.Unmarshal(payload, &value); err != nil {
		return value, fmt.Errorf("protocol error: %w", err)
	}
	return value, nil
}

// decodeReply decodes the reply to a call, unless that failed.
func decodeReply[Reply any](payload []byte, err error) (none Reply, _ error) {
	if err != nil {
		return none, err
	}
	return decode[Reply](payload)
}

// readSeries passes frames to each until the closing one, and returns the
// reply in it. A nil each accepts the closing frame only.
func readSeries(r io.Reader, each func(frame) error) ([]byte, error) {
	for {
		f, err := readFrame(r)
		switch {
		case err != nil:
			return nil, err
		case f.kind == frameDone:
			return f.payload, nil
		case f.kind == frameError:
			remote, err := decode[jobs.Error](f.payload)
			if err != nil {
				return nil, err
			}
			return nil, &remote
		case each == nil:
			return nil, fmt.Errorf("protocol error: unexpected frame %q", f.kind)
		}
		if err := each(f); err != nil {
			return nil, err
		}
	}
}
