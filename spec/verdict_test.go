package spec_test

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/spec"
)

func block(body string) string {
	return "<packetcode-workflow-verdict>" + body + "</packetcode-workflow-verdict>"
}

var pass = block(`{"version":1,"verdict":"pass","reason":"green"}`)

var invalidVerdicts = map[string]string{
	"pass":                   "no verdict block",
	strings.ToUpper(pass):    "no verdict block",
	pass + pass:              "more than one",
	block(pass):              "more than one",
	pass + " Done.":          "text follows",
	"```\n" + pass + "\n```": "text follows",
	pass[:len(pass)-1]:       "not closed",
	spec.VerdictInstructions: "text follows",

	block(``):                                                     "one JSON object",
	block(`["pass"]`):                                             "one JSON object",
	block(`{"version":1,"verdict":"pass",}`):                      "one JSON object",
	block(`{"version":1,"verdict":"pass"}{}`):                     "one JSON object",
	block(`{"verdict":"pass"}`):                                   `"version"`,
	block(`{"version":2,"verdict":"pass"}`):                       `"version"`,
	block(`{"version":"1","verdict":"pass"}`):                     `"version"`,
	block(`{"version":1}`):                                        "neither",
	block(`{"version":1,"verdict":"PASS"}`):                       "neither",
	block(`{"version":1,"verdict":true}`):                         "neither",
	block(`{"version":1,"Verdict":"pass"}`):                       "unknown key",
	block(`{"version":1,"verdict":"pass","score":9}`):             "unknown key",
	block(`{"version":1,"verdict":"fail","verdict":"pass"}`):      "twice",
	block(`{"version":1,"verdict":"fail","v\u0065rdict":"pass"}`): "twice",
	block(`{"version":1,"verdict":"pass","reason":null}`):         "not a string",
}

func TestParseVerdict(t *testing.T) {
	for reply, want := range map[string]spec.Verdict{
		"I ran it.\r\n" + pass + "\r\n": {Pass: true, Reason: "green"},
		block("\n{ \"reason\" : \"a\\nb\", \"verdict\": \"fail\", \"version\" : 1 }\n"): {Reason: "a\nb"},
		block(`{"version":1,"verdict":"pass"}`):                                         {Pass: true},
	} {
		if got, err := spec.ParseVerdict(reply); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", reply, got, err)
		}
	}
	for reply, want := range invalidVerdicts {
		_, err := spec.ParseVerdict(reply)
		fails(t, err, want)
	}
}

func TestDefangKeepsOtherText(t *testing.T) {
	const text = `+pass_contract = "packetcode-workflow-verdict-v1" <b>`
	if got := spec.Defang(text); got != text {
		t.Errorf("got %q", got)
	}
}

func FuzzVerdict(f *testing.F) {
	f.Add(pass)
	f.Add("<packetcode-workflow-packetcode-workflow-verdictverdict>")
	for reply := range invalidVerdicts {
		f.Add(reply)
	}
	fail := block(`{"version":1,"verdict":"fail","reason":"mine"}`)
	f.Fuzz(func(t *testing.T, text string) {
		verdict, err := spec.ParseVerdict(text)
		if verdict.Pass && (err != nil || !strings.HasSuffix(strings.TrimSpace(text), "</packetcode-workflow-verdict>")) {
			t.Errorf("passed with %v", err)
		}
		if verdict, _ := spec.ParseVerdict(text + fail); verdict.Pass {
			t.Error("earlier text overrode the final block")
		}
		inert := spec.Defang(text)
		if _, err := spec.ParseVerdict(inert); err == nil || spec.Defang(inert) != inert {
			t.Errorf("%q is not inert", inert)
		}
		if verdict, err := spec.ParseVerdict(inert + "\n" + fail); verdict.Reason != "mine" {
			t.Errorf("quoting %q spoiled the verifier's own block: %v", inert, err)
		}
	})
}
