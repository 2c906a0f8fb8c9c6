package launch

import (
	"bytes"
	"os"
	"testing"

	"github.com/packetflow/packetflow/remoteagent"
)

// idOf identifies content, and says how much of it was left unread.
func idOf(t *testing.T, content []byte) (id string, unread int) {
	t.Helper()
	reader := bytes.NewReader(content)
	id, err := identify(reader, reader.Size())
	if err != nil {
		t.Fatal(err)
	}
	return id, reader.Len()
}

func TestAnExecutableIsIdentifiedByItsStartAndItsSize(t *testing.T) {
	program, err := os.ReadFile(remoteagent.Self()[0])
	if err != nil {
		t.Fatal(err)
	}
	id, unread := idOf(t, program)
	if unread == 0 {
		t.Error("the build id was not found, so all of the program was read")
	}
	if longer, _ := idOf(t, append(program, 0)); longer == id {
		t.Error("a longer program has the same id")
	}
	program[goBuildID().FindIndex(program)[1]-1] ^= 1
	if rebuilt, _ := idOf(t, program); rebuilt == id {
		t.Error("a program with another build id has the same id")
	}
}

func TestWithoutABuildIDEveryByteCounts(t *testing.T) {
	program := make([]byte, 1<<20)
	before, _ := idOf(t, program)
	program[len(program)-1]++
	if after, _ := idOf(t, program); after == before {
		t.Error("two programs have the same id")
	}
}
