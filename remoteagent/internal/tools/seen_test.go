package tools

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// newConversation is a job in the user's checkout.
func newConversation(t *testing.T, content files) *bench {
	b := newBench(t, content)
	b.Job.Workspace.Mode, b.Job.Permissions.Write = jobs.ModeCheckout, jobs.Ask
	b.Where.Memory = filepath.Join(t.TempDir(), "seen", "talk.json")
	return b
}

// nextTurn ends the job, so that the next call is that of a new one.
func (b *bench) nextTurn() {
	b.set.Close()
	b.set = nil
}

func (b *bench) userWrites(name, text string) {
	b.t.Helper()
	b.must(os.WriteFile(b.path(name), []byte(text), 0o644))
}

func TestALineThatTheUserAddsBetweenTurnsSurvives(t *testing.T) {
	b := newConversation(t, files{"notes.py": "a = 1\n", "same.py": "b = 1\n", "sly.py": "c = 1\n"})
	for _, name := range []string{"notes.py", "same.py", "sly.py"} {
		b.call("read_file", `{"path":"`+name+`"}`)
	}
	b.gives("write_file", `{"path":"own.py","content":"1"}`, "Wrote own.py.")
	b.nextTurn()

	b.userWrites("notes.py", "a = 1\nmine = 2\n")
	b.userWrites("same.py", "b = 1\n")
	before, err := os.Stat(b.path("sly.py"))
	b.must(err)
	b.userWrites("sly.py", "c = 2\n")
	b.must(os.Chtimes(b.path("sly.py"), before.ModTime(), before.ModTime()))

	b.fails("write_file", `{"path":"notes.py","content":"a = 3\n"}`, "changed since you read it")
	b.fails("write_file", `{"path":"sly.py","content":""}`, "changed since you read it")
	b.holds("notes.py", "a = 1\nmine = 2\n")
	b.gives("write_file", `{"path":"same.py","content":"2"}`, "Wrote same.py.")
	b.gives("write_file", `{"path":"own.py","content":"2"}`, "Wrote own.py.")
	b.call("read_file", `{"path":"notes.py"}`)
	b.gives("write_file", `{"path":"notes.py","content":"a = 3\nmine = 2\n"}`, "Wrote notes.py.")
}

func TestNoUnreadLineOfTheCheckoutIsOverwritten(t *testing.T) {
	b := newConversation(t, files{"a": "1\n2\n3\n", "bin": "\x00", "empty": ""})
	const overwrite = `{"path":"a","content":"x\n"}`
	b.fails("write_file", overwrite, "you have not read all of it")
	b.gives("edit_file", `{"path":"a","old":"1","new":"one"}`, "Edited a.")
	b.fails("write_file", overwrite, "you have not read all of it")
	b.call("read_file", `{"path":"a","offset":3}`)
	b.fails("write_file", overwrite, "you have not read all of it")
	b.call("read_file", `{"path":"a","limit":1}`)
	b.fails("write_file", overwrite, "read on with offset 2")

	b.set.NextReply()
	b.call("read_file", `{"path":"a","offset":2}`)
	b.fails("write_file", overwrite, "before you had read the file")
	b.holds("a", "one\n2\n3\n")
	b.set.NextReply()
	b.gives("edit_file", `{"path":"a","old":"2","new":"two"}`, "Edited a.")
	b.gives("write_file", overwrite, "Wrote a.")

	b.fails("read_file", `{"path":"bin"}`, "binary")
	b.fails("write_file", `{"path":"bin","content":""}`, "binary file of the user's")
	b.gives("write_file", `{"path":"empty","content":"x"}`, "Wrote empty.")
}

func TestAWorktreeJobMayReplaceWhatItHasNotRead(t *testing.T) {
	b := newBench(t, files{"a": "written by an earlier attempt\n"})
	b.Job.Workspace.Mode = jobs.ModeWorktree
	b.gives("write_file", `{"path":"a","content":"x"}`, "Wrote a.")
}

func TestWhatTheUserWritesDuringAnApprovalSurvives(t *testing.T) {
	b := newConversation(t, files{"read": "x\n", "unread": "x\n"})
	b.call("read_file", `{"path":"read"}`)
	for name, call := range map[string][2]string{
		"read":   {"write_file", `{"path":"read","content":"y"}`},
		"new":    {"write_file", `{"path":"new","content":"y"}`},
		"unread": {"edit_file", `{"path":"unread","old":"x","new":"y","replace_all":true}`},
	} {
		b.OnWrite = func(string) error { return os.WriteFile(b.path(name), []byte("x\nmy x\n"), 0o644) }
		b.fails(call[0], call[1], "read")
		b.holds(name, "x\nmy x\n")
	}
}

func TestAnApprovalShowsTheRemovedLines(t *testing.T) {
	b := newConversation(t, files{"dos": bom + "keep\r\nmine\r\nend\r\n", "short": "precious\n"})
	b.OnWrite = func(detail string) error { return errors.New(detail) }
	b.call("read_file", `{"path":"dos"}`)
	b.call("read_file", `{"path":"short"}`)
	b.fails("write_file", `{"path":"dos","content":"keep\nend\nnew"}`, "write dos (+1 -1)\n@@ -1,3 +1,3 @@\n keep\n-mine\n end\n+new")
	b.fails("write_file", `{"path":"short","content":"`+strings.Repeat(`filler\n`, maxDetail)+`"}`, "lines that it removes]\n-precious")
}

func TestADamagedOrOldMemoryIsForgotten(t *testing.T) {
	b := newConversation(t, files{"a": "x\n"})
	old, long := filepath.Join(filepath.Dir(b.Where.Memory), "old.json"), time.Now().Add(-2*memoryLife)
	b.must(errors.Join(os.Mkdir(filepath.Dir(old), 0o700), os.WriteFile(old, nil, 0o600), os.Chtimes(old, long, long)))
	b.call("read_file", `{"path":"a"}`)
	b.nextTurn()
	if _, err := os.Stat(old); err == nil {
		t.Error("an old conversation's memory stays")
	}
	b.must(os.Truncate(b.Where.Memory, 20))
	b.fails("write_file", `{"path":"a","content":""}`, "you have not read")
}
