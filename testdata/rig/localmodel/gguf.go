package localmodel

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// What the tiny model does: it reads File, and after any tool's result it says Answer.
const (
	File   = "a.txt"
	Answer = "finished"
)

// The tokens that have a meaning. A prompt ends with one of the two cues.
const (
	unknown   = "<unk>"
	endOfTurn = "<|end|>"
	cueCall   = "<|call|>"
	cueAnswer = "<|answer|>"
	call      = "<tool_call>\n" + `{"name": "read_file", "arguments": {"path": "` + File + `"}}` + "\n</tool_call>"
)

// jinjaTemplate is llama.cpp's chat template, from which it also learns how a call is written.
const jinjaTemplate = `{% for tool in tools or [] %}{{ tool|tojson }}
{% endfor %}{% for m in messages %}<|start|>{{ m.role }}
{{ m.content or '' }}{% for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments|tojson }}}
</tool_call>{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<|start|>assistant
{{ '` + cueAnswer + `' if messages[-1].role == 'tool' else '` + cueCall + `' }}{% endif %}`

// goTemplate is Ollama's. It offers tools only if the template names .Tools, and
// takes the text that follows `if .ToolCalls` as the start of a call.
const goTemplate = `{{ range .Tools }}{{ json . }}
{{ end }}{{ $last := "" }}{{ range .Messages }}{{ $last = .Role }}<|start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}
</tool_call>{{ end }}<|end|>{{ end }}<|start|>assistant
{{ if eq $last "tool" }}` + cueAnswer + `{{ else }}` + cueCall + `{{ end }}`

// GGUF's numbers for the types of values and of tokens.
const (
	typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray uint32 = 4, 5, 6, 7, 8, 9
	tokenNormal, tokenUnknown, tokenControl, tokenUser                  int32  = 1, 2, 3, 4
)

const (
	width     = 32
	alignment = 32
)

type tensor struct {
	columns, rows int
	values        []float32
}

func zeros(columns, rows int) tensor { return tensor{columns, rows, make([]float32, columns*rows)} }

// vocabulary has a unigram tokenizer count as a real model's does. All the text between two
// known characters is one unknown token, so prose takes three bytes a token, and digits one.
func vocabulary() (tokens []string, kinds []int32) {
	add := func(kind int32, more ...string) {
		tokens = append(tokens, more...)
		kinds = append(kinds, slices.Repeat([]int32{kind}, len(more))...)
	}
	add(tokenUnknown, unknown)
	add(tokenControl, "<|start|>", endOfTurn)
	add(tokenUser, cueCall, cueAnswer, call, Answer)
	add(tokenNormal, strings.Split("et0123456789", "")...)
	return tokens, kinds
}

// weights make a llama whose one layer adds nothing, so that the next token depends on the
// last alone. Each token that can follow has an axis, on which lie the tokens that lead to it.
func weights(tokens []string) map[string]tensor {
	norm := tensor{width, 1, slices.Repeat([]float32{1}, width)}
	embedding, output := zeros(width, len(tokens)), zeros(width, len(tokens))
	axisOf := map[string]int{cueCall: 1, cueAnswer: 2}
	for i, token := range tokens {
		embedding.values[i*width+axisOf[token]] = 1
	}
	for axis, next := range []string{endOfTurn, call, Answer} {
		output.values[slices.Index(tokens, next)*width+axis] = 10
	}
	all := map[string]tensor{
		"token_embd": embedding, "output": output, "output_norm": norm, "blk.0.attn_norm": norm, "blk.0.ffn_norm": norm,
	}
	for _, part := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		all["blk.0."+part] = zeros(width, width)
	}
	return all
}

// encode lays values out as GGUF does: little-endian, and each string after its length.
func encode(values ...any) []byte {
	var out bytes.Buffer
	for _, value := range values {
		switch v := value.(type) {
		case string:
			out.Write(encode(uint64(len(v)), []byte(v)))
		case []string:
			for _, text := range v {
				out.Write(encode(text))
			}
		default:
			if err := binary.Write(&out, binary.LittleEndian, v); err != nil {
				panic(err) // a type that has no fixed size
			}
		}
	}
	return out.Bytes()
}

// tinyModel is the whole model, as a GGUF file of version 3.
func tinyModel() []byte {
	tokens, kinds := vocabulary()
	number := func(key string, n int) []byte { return encode(key, typeUint32, uint32(n)) }
	count := uint64(len(tokens))
	fields := [][]byte{
		encode("general.architecture", typeString, "llama"),
		number("llama.context_length", 32768),
		number("llama.block_count", 1),
		number("llama.embedding_length", width),
		number("llama.feed_forward_length", width),
		number("llama.attention.head_count", 1),
		number("llama.attention.head_count_kv", 1),
		encode("llama.attention.layer_norm_rms_epsilon", typeFloat32, float32(1e-5)),
		encode("tokenizer.chat_template", typeString, jinjaTemplate),
		encode("tokenizer.ggml.model", typeString, "t5"),
		encode("tokenizer.ggml.tokens", typeArray, typeString, count, tokens),
		encode("tokenizer.ggml.token_type", typeArray, typeInt32, count, kinds),
		encode("tokenizer.ggml.scores", typeArray, typeFloat32, count, make([]float32, count)),
		encode("tokenizer.ggml.add_eos_token", typeBool, false),
		number("tokenizer.ggml.unknown_token_id", slices.Index(tokens, unknown)),
		number("tokenizer.ggml.eos_token_id", slices.Index(tokens, endOfTurn)),
	}
	tensors := weights(tokens)
	head := encode([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(fields)), bytes.Join(fields, nil))
	var data []byte
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		const dimensions, float32Tensor uint32 = 2, 0
		t := tensors[name]
		head = append(head, encode(name+".weight", dimensions, uint64(t.columns), uint64(t.rows), float32Tensor, uint64(len(data)))...)
		data = append(data, encode(t.values)...) // a whole row keeps the alignment
	}
	return slices.Concat(head, make([]byte, -len(head)&(alignment-1)), data)
}
