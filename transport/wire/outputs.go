package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/packetflow/packetflow/jobs"
)

const (
	methodListOutputs        method = "list-outputs"
	methodReadOutputs        method = "read-outputs"
	methodMarkOutputsFetched method = "mark-outputs-fetched"
)

// maxOutputJSON bounds a frame that describes files, which takes far more memory once it is decoded.
const maxOutputJSON = 1 << 20

var _ jobs.OutputSource = (*client)(nil)

func (c *client) ListOutputs(ctx context.Context, of []jobs.Input, yield func([]jobs.OutputEntry) error) ([]string, error) {
	return decodeReply[[]string](c.once(ctx, methodListOutputs, of, func(stream io.ReadWriter) ([]byte, error) {
		return readSeries(stream, func(f frame) error {
			if len(f.payload) > maxOutputJSON {
				return errOversized(len(f.payload))
			}
			entries, err := decode[[]jobs.OutputEntry](f.payload)
			if err != nil {
				return err
			}
			return yield(entries)
		})
	}))
}

func errOversized(size int) error {
	return fmt.Errorf("protocol error: a frame of %d bytes is more than was asked for", size)
}

func (c *client) ReadOutputs(ctx context.Context, read jobs.OutputRead, buffer []byte) (parts []jobs.OutputPart, err error) {
	err = c.persist(ctx, func(s *Session) (err error) {
		parts, err = s.readOutputs(ctx, read, buffer)
		return err
	})
	return parts, err
}

func (s *Session) readOutputs(ctx context.Context, read jobs.OutputRead, buffer []byte) ([]jobs.OutputPart, error) {
	return decodeReply[[]jobs.OutputPart](s.exchange(ctx, methodReadOutputs, read, func(stream io.ReadWriter) ([]byte, error) {
		return readInto(buffer, stream)
	}))
}

// readInto reads data frames straight into buffer, and returns the reply that follows them.
func readInto(buffer []byte, stream io.Reader) ([]byte, error) {
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(stream, header[:]); err != nil {
			return nil, fmt.Errorf("%w: %w", errCut, err)
		}
		size := int(binary.BigEndian.Uint32(header[1:]))
		isData := frameKind(header[0]) == frameData
		switch {
		case isData && size > len(buffer), size > maxOutputJSON:
			return nil, errOversized(size)
		case !isData:
			return readSeries(io.MultiReader(bytes.NewReader(header[:]), stream), nil)
		}
		if _, err := io.ReadFull(stream, buffer[:size]); err != nil {
			return nil, fmt.Errorf("%w: %w", errCut, err)
		}
		buffer = buffer[size:]
	}
}

func (c *client) MarkOutputsFetched(ctx context.Context, fetched []jobs.OutputMark) error {
	_, err := c.ask(ctx, methodMarkOutputsFetched, fetched)
	return err
}

// ServeOutputs is Serve for an agent that only gives out outputs.
func ServeOutputs(ctx context.Context, conn io.ReadWriteCloser, source jobs.OutputSource) error {
	return accept(ctx, conn, func(in *incoming, name method) error {
		if name == methodHello {
			return in.answer(new(hello), func() (any, error) { return hello{Version: version}, nil })
		}
		return dispatchOutputs(in, name, source)
	})
}

func dispatchOutputs(in *incoming, name method, host any) error {
	source, ok := host.(jobs.OutputSource)
	switch {
	case !ok:
		return jobs.Errorf(jobs.CodeInvalid, "this agent keeps no outputs")
	case name == methodListOutputs:
		var of []jobs.Input
		return in.answer(&of, func() (any, error) {
			return source.ListOutputs(in.ctx, of, func(entries []jobs.OutputEntry) error {
				return writeJSON(in.stream, frameItem, entries)
			})
		})
	case name == methodReadOutputs:
		var read jobs.OutputRead
		return in.answer(&read, func() (any, error) { return sendOutputs(in, source, read) })
	case name == methodMarkOutputsFetched:
		var fetched []jobs.OutputMark
		return in.answer(&fetched, func() (any, error) { return nothing{}, source.MarkOutputsFetched(in.ctx, fetched) })
	}
	return jobs.Errorf(jobs.CodeInvalid, "this agent does not know the method %q", name)
}

// dataFrame has room for a header before its bytes, so that those are never copied to make a frame.
type dataFrame [headerSize + jobs.MaxOutputRead]byte

var dataFrames = sync.Pool{New: func() any { return new(dataFrame) }}

func sendOutputs(in *incoming, source jobs.OutputSource, read jobs.OutputRead) ([]jobs.OutputPart, error) {
	data := dataFrames.Get().(*dataFrame)
	defer dataFrames.Put(data)
	parts, err := source.ReadOutputs(in.ctx, read, data[headerSize:])
	if err != nil {
		return nil, err
	}
	size := 0
	for _, part := range parts {
		size += part.Sent
	}
	data[0] = byte(frameData)
	binary.BigEndian.PutUint32(data[1:], uint32(size))
	// In small writes, so that the replies to other calls get their turn between them.
	for rest := data[:headerSize+size]; len(rest) > 0 && err == nil; {
		var written int
		written, err = in.stream.Write(rest[:min(len(rest), dataChunk)])
		rest = rest[written:]
	}
	return parts, err
}
