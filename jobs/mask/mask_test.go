package mask

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/packetflow/packetflow/jobs"
)

const pem = "-----BEGIN KEY-----\nMIIEvQIBADANBg\nx==\n-----END KEY-----\n"

func TestText(t *testing.T) {
	m := New([]string{"A=abcdefgh12", "B=gh12345678", "KEY=" + pem, `Q=pa"ss <w>/rd=1`})
	for text, want := range map[string]string{
		"nothing here":                       "nothing here",
		"abcdefgh1":                          "abcdefgh1",
		"<abcdefgh12abcdefgh12>":             "<[secret A][secret A]>",
		"<abcdefgh12345678>":                 "<[secret A]>",
		pem + "next":                         "[secret KEY]\n\n\n\nnext",
		"+MIIEvQIBADANBg\r\n":                "+[secret KEY]\r\n",
		`{"q":"pa\"ss <w>/rd=1"}`:            `{"q":"[secret Q]"}`,
		`{"q":"pa\"ss \u003cw\u003e/rd=1"}`:  `{"q":"[secret Q]"}`,
		"?q=pa%22ss+%3Cw%3E%2Frd%3D1&more=1": "?q=[secret Q]&more=1",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if got := New(nil).Text("as it is"); got != "as it is" {
		t.Errorf("with no secrets it became %q", got)
	}
}

func TestAStreamIsMaskedAlikeHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	values := []string{"aaaaaaaa", "abababab", "ababababba\nbbbbaaaab"}
	m := New([]string{"X=" + values[0], "Y=" + values[1], "Z=" + values[2]})
	parts := append([]string{"a", "b", "ab", "\n", " "}, values...)
	for range 2000 {
		var text, got strings.Builder
		for range random.IntN(12) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		w, flush := m.Writer(&got)
		for rest := text.String(); rest != ""; {
			n := 1 + random.IntN(min(len(rest), 9))
			_, _ = io.WriteString(w, rest[:n])
			rest = rest[n:]
		}
		flush()
		read, _ := io.ReadAll(m.Reader(iotest.OneByteReader(strings.NewReader(text.String()))))
		want := m.Text(text.String())
		if got.String() != want || string(read) != want || m.Find([]byte(want)) != "" {
			t.Fatalf("%q is %q as a whole, %q as written and %q as read", text.String(), want, got.String(), read)
		}
		if strings.Count(want, "\n") != strings.Count(text.String(), "\n") {
			t.Fatalf("%q has other lines than %q", want, text.String())
		}
	}
}

func TestAStreamHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	s := New([]string{"X=aaaaaaaa"}).Stream()
	if got := string(s.Add([]byte("epoch 1\r"))); got != "epoch 1\r" {
		t.Errorf("got %q", got)
	}
	for range 100 {
		s.Add([]byte(strings.Repeat("a", 1000)))
	}
	if len(s.held) >= 8 {
		t.Errorf("it holds %d bytes", len(s.held))
	}
}

func TestEventsAndResults(t *testing.T) {
	const value = "12345678901"
	m := New([]string{"T=" + value})
	message := jobs.Message{Text: value, Calls: []jobs.ToolCall{{Arguments: value}}, Digest: &jobs.Digest{Summary: value}}
	event := m.Event(jobs.Event{
		Text: value, Setup: &jobs.Setup{System: value}, Message: &message,
		Question: &jobs.Question{Detail: value, Call: &message.Calls[0]}, Compaction: &jobs.Compaction{Messages: []jobs.Message{message}},
	})
	event.Result = new(m.Result(jobs.Result{
		Summary: value, Value: json.RawMessage(`{"n":` + value + `}`), Error: jobs.Errorf(jobs.CodeExit, value),
		Commands: []jobs.Command{{Text: value, Tail: value}},
		Change:   &jobs.Change{Stat: value, Preview: "+" + value + "\n+" + value[:9] + "\n[... 7 bytes left out ...]\n"},
	}))
	encoded, err := json.Marshal(event)
	if err != nil || strings.Contains(string(encoded), value[:9]) {
		t.Errorf("the event is %s: %v", encoded, err)
	}
	if message.Text != value || message.Calls[0].Arguments != value {
		t.Errorf("the driver's own message became %+v", message)
	}
}
