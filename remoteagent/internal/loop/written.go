package loop

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
)

// maxWritten is how many replies in a row may have a call written as text before the job fails.
const maxWritten = 3

const callWasText = "Your reply has a tool call written as text, so nothing was run. Make the call through the tool-calling interface. " +
	"If you only meant to quote it, give your whole answer again, with the quotation in a code block and a sentence after it."

// sendBack answers a reply that has a tool call written as text. Such a call is never run: the
// text may be a quotation from a file, and then whoever wrote that file would choose the call.
func (l *loop) sendBack() error {
	l.written++
	if l.written == maxWritten {
		return stuck("the model keeps writing its tool calls as text, which is not run: turn on the server's parser for them " +
			"(llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser), or use a model that supports tools")
	}
	l.notice("the model wrote a tool call as text; it was not run, and the model has been told so")
	l.tell(callWasText)
	return nil
}

// callMarkup matches the start of a call in the notations that open models are trained on.
var callMarkup = lazy.Regexp(strings.Join([]string{
	// Hermes, Qwen, GLM, Nemotron, Jamba, LongCat
	`<(\w*tool_calls?|tools|function_call|TOOLCALL)>\s*([{\[]|[\w.-]+\s*(<arg_key>|</tool_call>|\())`,
	`(<[\w:]*tool_call>\s*)?<function=[\w.-]+`,               // Qwen Coder, Llama, Seed
	`(<[\w:]+>\s*)?<invoke name="`,                           // MiniMax
	`\[TOOL_(CALLS|REQUEST)\]\s*([{\[]|[\w.-]+[{\[])`,        // Mistral, LM Studio
	`<[|｜](python_tag|tool[_▁]call[\w▁]*|DSML)[|｜]?>?\s*\S`,  // Llama, DeepSeek, Kimi, Gemma
	`(<\|\w+\|>\w* ?)+to=functions\.|\w* ?to=functions\.\w+`, // gpt-oss
}, "|"))

// announcement matches the words with which a model says what it is about to do.
var announcement = lazy.Regexp(`(?i)\b(I['’]ll|I will|I need to|let me|let['’]s)\b`)

// writesCall reports whether a reply's text holds a tool call, as opposed to a quotation of one.
func writesCall(text string, tools []jobs.Tool) bool {
	text = strings.TrimSpace(text)
	if json.Valid([]byte(text)) { // markup can only be inside its strings
		return isCall(text, tools)
	}
	prose, lastBlock := withoutQuotations(text)
	if hasCallMarkup(prose) || endsInCall(prose, tools) {
		return true
	}
	// Models also put a call in a code block, and then stop and wait for its result.
	lead := prose[strings.LastIndexByte(prose, '\n')+1:]
	waits := lastBlock != "" && (prose == "" || announcement().MatchString(lead))
	return waits && (isCall(lastBlock, tools) || callMarkupStarts(lastBlock))
}

// withoutQuotations takes Markdown's fenced blocks and quoted lines out of a text.
// lastBlock is the content of a fenced block with which the text ends.
func withoutQuotations(text string) (prose, lastBlock string) {
	var kept, block strings.Builder
	fence := ""
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		switch {
		case fence != "" && strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "":
			fence = ""
		case fence != "":
			block.WriteString(line)
		case strings.HasPrefix(bare, "```") && !strings.Contains(strings.TrimLeft(bare, "`"), "`"), strings.HasPrefix(bare, "~~~"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
			block.Reset()
		case !strings.HasPrefix(bare, ">"):
			kept.WriteString(line)
			block.Reset()
		}
	}
	return strings.TrimSpace(kept.String()), strings.TrimSpace(block.String())
}

// maxMarkups bounds the work on a text that is full of quoted markup.
const maxMarkups = 200

// hasCallMarkup reports whether a call starts a line, or follows a sentence and ends the text.
func hasCallMarkup(prose string) bool {
	endsInMarkup := strings.TrimRight(prose, ">}]") != prose
	for _, match := range callMarkup().FindAllStringIndex(prose, maxMarkups) {
		before := prose[:match[0]]
		line := before[strings.LastIndexByte(before, '\n')+1:]
		quoted := strings.Count(line, "`")%2 == 1 || strings.Count(line, `"`)%2 == 1
		line = strings.TrimRight(line, " ")
		followsSentence := strings.TrimRight(line, ".:!") != line
		if before == "" || strings.HasSuffix(before, "\n") || followsSentence && endsInMarkup && !quoted {
			return true
		}
	}
	return false
}

func callMarkupStarts(text string) bool {
	match := callMarkup().FindStringIndex(text)
	return match != nil && match[0] == 0
}

// endsInCall reports whether the text's last lines are a call with no markup around it.
func endsInCall(prose string, tools []jobs.Tool) bool {
	start := max(strings.LastIndex(prose, "\n{"), strings.LastIndex(prose, "\n[")) + 1
	return isCall(prose[start:], tools)
}

// isCall reports whether all of a text is a call of one of the tools, as JSON or as Llama's [tool(name=value)].
func isCall(text string, tools []jobs.Tool) bool {
	type call struct {
		Name                  string
		Arguments, Parameters json.RawMessage
		// Description marks a tool's definition, which also has a name and parameters.
		Description string
	}
	var calls []struct {
		call
		Function call
	}
	list := text
	if strings.HasPrefix(text, "{") {
		list = "[" + text + "]"
	}
	var first call
	if json.Unmarshal([]byte(list), &calls) == nil && len(calls) > 0 {
		first = calls[0].call
		if first.Name == "" {
			first = calls[0].Function
		}
	}
	hasArguments := (first.Arguments != nil || first.Parameters != nil) && first.Description == ""
	return slices.ContainsFunc(tools, func(tool jobs.Tool) bool {
		return hasArguments && first.Name == tool.Name || strings.HasPrefix(text, "["+tool.Name+"(") && strings.HasSuffix(text, ")]")
	})
}
