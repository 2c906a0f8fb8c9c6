package workflowtool

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
)

func TestAReportHasEachProgressBarAsOneLine(t *testing.T) {
	long := `"` + strings.Repeat(`\r1/9`, maxResult/4) + `\r9/9\nloss 0.1\n"`
	for result, want := range map[string]string{
		long:                                    `"9/9\nloss 0.1\n"`,
		`{"z":1.50,"log":["\"a\\","\r1\r2\n"]}`: `{"z":1.50,"log":["\"a\\","2\n"]}`,
		`"a,b\r\n<1>,2\r\n"`:                    `"a,b\r\n<1>,2\r\n"`,
	} {
		r := newReport(api.Run{Result: json.RawMessage(result)}, time.Now())
		if string(r.Result) != want || (len(r.Notes) == 1) != (result != want) {
			t.Errorf("got %.80s with the notes %q, want %s", r.Result, r.Notes, want)
		}
	}
	if _, err := json.Marshal(newReport(api.Run{}, time.Now())); err != nil {
		t.Errorf("a run with no result: %v", err)
	}
}
