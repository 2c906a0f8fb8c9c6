package gateway

import (
	"github.com/anthropics/anthropic-sdk-go/v2"
	openai "github.com/sashabaranov/go-openai"

	"github.com/packetflow/packetflow/jobs"
)

// Preset is a provider that needs no configuration.
type Preset struct {
	Name     string
	Endpoint jobs.Endpoint
	// DefaultModel is empty for a local server, which has no key variable either.
	DefaultModel string
	// BaseURLEnv, if set, names a variable that replaces the base URL.
	BaseURLEnv string
}

// Presets lists the presets, in the order that their key variables are tried
// when no default model is set. Callers share the list, and must not change it.
func Presets() []Preset { return presets }

var presets = listPresets()

func listPresets() []Preset {
	hosted := func(name, url, keyEnv, model string, window int) Preset {
		endpoint := jobs.Endpoint{API: jobs.APIOpenAIChat, BaseURL: url, KeyEnv: keyEnv, ContextWindow: window}
		return Preset{Name: name, DefaultModel: model, Endpoint: endpoint}
	}
	local := func(name, port string) Preset { return hosted(name, "http://127.0.0.1:"+port+"/v1", "", "", 0) }
	return []Preset{
		{
			Name: "anthropic", DefaultModel: anthropic.ModelClaudeSonnet5_5, BaseURLEnv: "ANTHROPIC_BASE_URL",
			Endpoint: jobs.Endpoint{
				API: jobs.APIAnthropic, BaseURL: "https://api.anthropic.com", KeyEnv: "ANTHROPIC_API_KEY", ContextWindow: 256_000,
			},
		},
		{
			Name: "openai", DefaultModel: openai.GPT6Dot1Sol, BaseURLEnv: "OPENAI_BASE_URL",
			Endpoint: jobs.Endpoint{
				API: jobs.APIOpenAIResponses, BaseURL: "https://api.openai.com/v1", KeyEnv: "OPENAI_API_KEY", ContextWindow: 256_000,
			},
		},
		hosted("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5.5", 256_000),
		hosted("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek-flash", 256_000),
		hosted("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-flash-latest", 256_000),
		hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b", 0),
		hosted("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-medium-latest", 0),
		hosted("xai", "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.5", 256_000),
		local("ollama", "11434"),
		local("vllm", "8000"),
		local("llama.cpp", "8080"),
		local("lmstudio", "1234"),
	}
}

// ClaudeAlias gives the current model for a short name such as sonnet.
func ClaudeAlias(name string) (model string, ok bool) {
	model, ok = map[string]string{
		"haiku":  anthropic.ModelClaudeHaiku5_5,
		"sonnet": anthropic.ModelClaudeSonnet5_5,
		"opus":   anthropic.ModelClaudeOpus5_5,
		"fable":  anthropic.ModelClaudeFable5_2,
	}[name]
	return model, ok
}
