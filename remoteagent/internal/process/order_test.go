package process

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

func TestOrderKeepsTextThatIsNotUTF8(t *testing.T) {
	const latin = "/caf\xe9"
	sent := order{
		Path: latin + "/sh", Args: []string{"sh", "", latin}, Env: []string{"A=\xff"}, Dir: latin, Mark: "mark",
		Policy: sandbox.Policy{Confine: true, Writable: []string{latin}, Devices: []string{latin + "/d"}, Sockets: []string{latin + "/s"}},
	}
	var link bytes.Buffer
	if err := sent.write(&link); err != nil {
		t.Fatal(err)
	}
	if got, err := readOrder(&link); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("sent %#v, and got %#v, %v", sent, got, err)
	}
}

func TestAStopRightBehindAnOrderIsNotSwallowed(t *testing.T) {
	var link bytes.Buffer
	if err := (order{Path: "/bin/sleep"}).write(&link); err != nil {
		t.Fatal(err)
	}
	link.WriteByte(sayStop)
	if _, err := readOrder(&link); err != nil || link.String() != string(sayStop) {
		t.Errorf("%q is left to read, after %v", link.String(), err)
	}
}
