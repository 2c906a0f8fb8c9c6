package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
)

func TestGathererJoinsWritesAndIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		g := gather(near)
		_, _ = g.Write([]byte("first"))
		synctest.Wait() // it is on its way, and nobody reads yet

		var sent bytes.Buffer
		failed := make(chan error)
		go func() {
			for i := 0; ; i++ {
				piece := bytes.Repeat([]byte{byte(i)}, 1024)
				if _, err := g.Write(piece); err != nil {
					failed <- err
					return
				}
				sent.Write(piece)
			}
		}()
		synctest.Wait()
		want := bytes.Clone(sent.Bytes())
		if len(want) != maxGathered {
			t.Errorf("%d bytes wait", len(want))
		}
		buffer := make([]byte, 2*maxGathered)
		for _, want := range [][]byte{[]byte("first"), want} {
			if n, err := far.Read(buffer); err != nil || !bytes.Equal(buffer[:n], want) {
				t.Errorf("one read gave %d bytes, and not these %d: %v", n, len(want), err)
			}
		}

		_ = far.Close()
		if err := <-failed; !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("the writer got %v", err)
		}
	})
}
