package mask

import (
	"bytes"
	"io"
	"slices"
)

// Stream masks text that comes in pieces, with the same outcome however it is split.
// It holds back only an ending that may turn out to be the start of a secret.
type Stream struct {
	masker *Masker
	held   []byte
	// covered counts the bytes at the start of held that a label stands for already.
	covered int
}

// Stream begins one. m must not be nil.
func (m *Masker) Stream() *Stream { return &Stream{masker: m} }

// Add returns what can be given out, now that piece has come.
func (s *Stream) Add(piece []byte) []byte {
	s.held = append(s.held, piece...)
	return s.upTo(s.masker.undecided(s.held))
}

// End returns what was held back.
func (s *Stream) End() []byte { return s.upTo(len(s.held)) }

func (s *Stream) upTo(end int) []byte {
	masked, reached := s.masker.replace(s.held, s.covered, end)
	s.held = slices.Delete(s.held, 0, end)
	s.covered = reached - end
	return masked
}

// Writer masks what is written to w. Call flush after the last write. A nil w stays nil.
func (m *Masker) Writer(w io.Writer) (masked io.Writer, flush func()) {
	if m == nil || w == nil {
		return w, func() {}
	}
	through := &writer{stream: m.Stream(), to: w}
	return through, func() { _ = through.send(through.stream.End()) } // w has given any error to an earlier write
}

type writer struct {
	stream *Stream
	to     io.Writer
}

func (w *writer) Write(p []byte) (int, error) { return len(p), w.send(w.stream.Add(p)) }

func (w *writer) send(text []byte) (err error) {
	if len(text) > 0 {
		_, err = w.to.Write(text)
	}
	return err
}

// Reader masks what is read from r.
func (m *Masker) Reader(r io.Reader) io.Reader {
	if m == nil {
		return r
	}
	return &reader{stream: m.Stream(), from: r}
}

type reader struct {
	stream *Stream
	from   io.Reader
	ready  bytes.Buffer
	err    error
}

func (r *reader) Read(p []byte) (n int, _ error) {
	for r.ready.Len() == 0 && len(p) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		n, r.err = r.from.Read(p)
		r.ready.Write(r.stream.Add(p[:n]))
		if r.err != nil {
			r.ready.Write(r.stream.End())
		}
	}
	return r.ready.Read(p)
}
