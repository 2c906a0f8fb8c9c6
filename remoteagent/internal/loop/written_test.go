package loop

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
)

const (
	bareCall   = `{"name": "read_file", "arguments": {"path": "a"}}`
	hermesCall = "<tool_call>\n" + bareCall + "\n</tool_call>"
)

func fenced(text string) string { return "```json\n" + text + "\n```" }

func TestCallsWrittenAsText(t *testing.T) {
	tools := []jobs.Tool{{Name: "read_file"}}
	for _, text := range []string{
		hermesCall,
		"First the file.\n\n" + hermesCall + "\nIt holds nothing of note.",
		"First the file. " + hermesCall,
		"<tool_call>\n{\"name\": \"bash\", \"arguments\": {",
		"<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
		"Reading it.\n<function=read_file>\n<parameter=path>a</parameter>\n</function>",
		"<tool_call>read_file\n<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
		"<minimax:tool_call>\n<invoke name=\"read_file\">\n</invoke>\n</minimax:tool_call>",
		`[TOOL_CALLS]read_file[ARGS]{"path":"a"}`,
		`[TOOL_CALLS] [` + bareCall + `]`,
		`<|python_tag|>{"name": "read_file", "parameters": {}}`,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{}",
		"<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"read_file\">",
		"<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0",
		`<|start|>assistant<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{}`,
		`<|tool_call>call:read_file{path:<|"|>a<|"|>}<tool_call|>`,
		"<seed:tool_call><function=read_file><parameter=path>a</parameter></function></seed:tool_call>",
		"<tool_calls>[" + bareCall + "]</tool_calls>", "<longcat_tool_call>" + bareCall + "</longcat_tool_call>",
		`[read_file(path="a")]`,
		bareCall, "[" + bareCall + "]", bareCall + "\n" + bareCall,
		`{"type":"function","function":` + bareCall + `}`,
		"The file first.\n{\n  \"name\": \"read_file\",\n  \"parameters\": {}\n}",
		fenced(bareCall), fenced(hermesCall),
		"Let me read the file:\n\n" + fenced(bareCall),
	} {
		if !writesCall(text, tools) {
			t.Errorf("not taken for a call:\n%s", text)
		}
	}
	for _, text := range []string{
		"Done.",
		"The parser misses this:\n" + fenced(hermesCall),
		"The parser misses this:\n" + fenced(bareCall),
		"Let me show the input:\n" + fenced(bareCall) + "\nIt is not escaped.",
		"The README has:\n````\n" + fenced(hermesCall) + "\n" + hermesCall + "\n````",
		"The log says:\n\n> <tool_call>" + bareCall + "</tool_call>",
		"The log says:\n\n    <tool_call>" + bareCall + "</tool_call>",
		"It misses `<tool_call>" + bareCall + "</tool_call>`",
		"It reads <function=name> and [TOOL_CALLS][...] alike.",
		"<tool_call> tags are not closed in parse.go.",
		`{"finding":"It misses this: <tool_call>{}</tool_call>"}`,
		"The verdict:\n" + `{"finding":"It misses this: <tool_call>{}</tool_call>"}`,
		`{"name":"lint","arguments":["-v"]}`,
		`{"name":"read_file","description":"Reads.","parameters":{}}`,
	} {
		if writesCall(text, tools) {
			t.Errorf("taken for a call:\n%s", text)
		}
	}
}

func TestAWrittenCallIsNeitherRunNorAResult(t *testing.T) {
	newJob := func() *drivertest.Task {
		job := drivertest.New(t, nil)
		job.Job.Tools = []string{"read_file"}
		return job
	}
	job := newJob()
	result, turns := drive(t, job, says(hermesCall), says(bareCall), calls("read_file", `{"path":"a"}`), says(bareCall), says("Done."))
	if result.Status != jobs.Completed || result.Summary != "Done." || turns != 5 {
		t.Errorf("result = %+v after %d turns", result, turns)
	}
	if said := transcript(job); strings.Count(said, callWasText) != 3 || strings.Count(said, "\ntool") != 1 {
		t.Errorf("want three warnings and one result in\n%s", said)
	}

	result, turns = drive(t, newJob(), says(hermesCall))
	failedWith(t, result, "keeps writing its tool calls as text")
	if turns != maxWritten || strings.Contains(result.Summary, "tool_call") {
		t.Errorf("result = %+v after %d turns", result, turns)
	}
}
