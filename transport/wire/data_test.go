package wire

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/packetflow/packetflow/jobs"
)

// payload is several times a stream's window.
var payload = func() []byte {
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// mover sends payload, and answers an upload with its hash.
type mover struct {
	agent
	received chan error
}

func newMover() mover { return mover{received: make(chan error, 10)} }

func (mover) Diff(_ context.Context, _, _, _ string, w io.Writer) error {
	_, err := w.Write(payload)
	return err
}

func (m mover) Pack(ctx context.Context, _ jobs.Pack, w io.Writer) error {
	return m.Diff(ctx, "", "", "", w)
}

func (m mover) Restore(_ context.Context, _ jobs.Restore, r io.Reader) (jobs.Restored, error) {
	data, err := io.ReadAll(r)
	m.received <- err
	return jobs.Restored{Root: fmt.Sprintf("%x", sha256.Sum256(data))}, err
}

func (mover) Merge(context.Context, jobs.Merge, io.Reader) (jobs.Merged, error) {
	return jobs.Merged{}, jobs.Errorf(jobs.CodeInvalid, "refused unread")
}

func TestDiffResumesAfterCuts(t *testing.T) {
	l := connect(t, newMover(), 200_000, 100_000, 2_000_000)
	var got bytes.Buffer
	must(t, l.Diff(t.Context(), "", "", "", &got))
	if !bytes.Equal(got.Bytes(), payload) || l.dials != 4 {
		t.Errorf("%d of %d bytes over %d connections", got.Len(), len(payload), l.dials)
	}
}

func TestACutPackIsInterrupted(t *testing.T) {
	l := connect(t, newMover(), 200_000)
	if err := l.Pack(t.Context(), jobs.Pack{}, io.Discard); !errors.Is(err, jobs.ErrInterrupted) {
		t.Errorf("got %v", err)
	}
	var got bytes.Buffer
	must(t, l.Pack(t.Context(), jobs.Pack{}, &got))
	if !bytes.Equal(got.Bytes(), payload) {
		t.Errorf("%d of %d bytes", got.Len(), len(payload))
	}
}

func TestAnUploadThatStopsShortNeverLooksWhole(t *testing.T) {
	host := newMover()
	l := connect(t, host, 2_000_000)
	broken := errors.New("the source broke")
	for _, test := range []struct {
		source io.Reader
		want   error
	}{
		{bytes.NewReader(payload), jobs.ErrInterrupted},
		{io.MultiReader(bytes.NewReader(payload), iotest.ErrReader(broken)), broken},
		{iotest.DataErrReader(bytes.NewReader(payload)), nil},
	} {
		restored, err := l.Restore(t.Context(), jobs.Restore{}, test.source)
		if read := <-host.received; !errors.Is(err, test.want) || (read == nil) != (err == nil) {
			t.Errorf("want %v: the client got %v and the server %v", test.want, err, read)
		}
		if err == nil && restored.Root != fmt.Sprintf("%x", sha256.Sum256(payload)) {
			t.Error("the upload was altered")
		}
	}
	if l.dials != 2 {
		t.Errorf("%d connections", l.dials)
	}
}

func TestAnEarlyRefusalEndsAnEndlessUpload(t *testing.T) {
	_, err := connect(t, newMover()).Merge(t.Context(), jobs.Merge{}, rand.NewChaCha8([32]byte{}))
	if jobs.CodeOf(err) != jobs.CodeInvalid {
		t.Errorf("got %v", err)
	}
}

func TestAFailedWriterEndsADownloadAndSparesTheLink(t *testing.T) {
	l := connect(t, newMover())
	r, w := io.Pipe()
	must(t, r.Close())
	if err := l.Diff(t.Context(), "", "", "", w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	must(t, l.Diff(t.Context(), "", "", "", io.Discard))
	if l.dials != 1 {
		t.Errorf("%d connections", l.dials)
	}
}
