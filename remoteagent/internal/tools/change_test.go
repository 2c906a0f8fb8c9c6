package tools

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestEdit(t *testing.T) {
	b := newBench(t, files{"a": "one two two aaa\n", "dos": bom + "a\r\nb\r\nc\r\n", "mixed": "a\nb\r\nc\r\n"})
	b.must(os.Chmod(b.path("a"), 0o751))
	b.fails("edit_file", `{"path":"a","old":"two","new":"2"}`, "more than once")
	b.fails("edit_file", `{"path":"a","old":"aa","new":"b"}`, "more than once")
	b.fails("edit_file", `{"path":"a","old":"six","new":"6"}`, "not in the file")
	b.fails("edit_file", `{"path":"none","old":"a","new":"b"}`, "use write_file")
	b.gives("edit_file", `{"path":"a","old":"one ","new":""}`, "Edited a.")
	b.gives("edit_file", `{"path":"a","old":"two","new":"2","replace_all":true}`, "Edited a in 2 places.")
	b.holds("a", "2 2 aaa\n")
	if info, err := os.Stat(b.path("a")); err != nil || info.Mode() != 0o751 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}

	b.gives("edit_file", `{"path":"dos","old":"\nb","new":"\nx\ny"}`, "Edited dos.")
	b.holds("dos", bom+"a\r\nx\r\ny\r\nc\r\n")
	b.gives("write_file", `{"path":"dos","content":"p\nq\n"}`, "Wrote dos.")
	b.holds("dos", bom+"p\r\nq\r\n")
	b.gives("edit_file", `{"path":"mixed","old":"b\nc","new":"x\ny"}`, "Edited mixed.")
	b.holds("mixed", "a\nx\r\ny\r\n")
}

func TestWrite(t *testing.T) {
	b := newBench(t, files{".git/config": "git", "real": "old", "../store": "shared"})
	b.must(errors.Join(os.Symlink("real", b.path("link")), os.Symlink(".git", b.path("g")), os.Link(b.path("../store"), b.path("hard"))))
	for _, path := range []string{"new/deep/file", "link", "hard", ".gitignore"} {
		b.gives("write_file", `{"path":"`+path+`","content":"new"}`, "Wrote "+path+".")
		b.holds(path, "new")
	}
	b.holds("real", "new")
	b.holds("../store", "shared")
	for _, path := range []string{".git", ".git/config", ".GIT/config", "g/config", "sub/.git/hooks/x"} {
		b.fails("write_file", `{"path":"`+path+`","content":"x"}`, "belongs to git")
	}
}

func TestNoEditToAFileThatChanged(t *testing.T) {
	b := newBench(t, files{"a": "one"})
	b.Job.Permissions.Write = jobs.Ask
	b.call("read_file", `{"path":"a"}`)
	b.OnWrite = func(string) error { return os.WriteFile(b.path("a"), []byte("one more"), 0o644) }
	b.fails("edit_file", `{"path":"a","old":"one","new":"1"}`, "changed since you read it")
	b.OnWrite = func(string) error { return nil }
	b.fails("write_file", `{"path":"a","content":""}`, "changed since you read it")
	b.call("read_file", `{"path":"a"}`)
	b.gives("edit_file", `{"path":"a","old":"one","new":"1"}`, "Edited a.")
	b.holds("a", "1 more")
}

func TestRefusedWrites(t *testing.T) {
	b := newBench(t, files{"a": "one"})
	b.Job.Permissions.Write = jobs.Ask
	b.OnWrite = func(detail string) error { return errors.New("no to " + detail) }
	b.fails("edit_file", `{"path":"a","old":"one","new":"1"}`, "no to edit a (+1 -1)\n@@ -1,1 +1,1 @@\n-one\n+1")
	b.Where.Writable = false
	for _, cure := range []string{"allow_write", `isolation: "worktree"`, "--shared-worktree"} {
		b.fails("write_file", `{"path":"a","content":""}`, cure)
		if told := b.Events(); !strings.Contains(told[len(told)-1].Text, cure) {
			t.Errorf("the user was told %+v", told)
		}
	}
	b.holds("a", "one")
}
