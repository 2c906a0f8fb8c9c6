package jobs

import "fmt"

// ServerKind names a program that serves models on a user's own machine.
type ServerKind string

// The servers that can be asked about themselves.
const (
	ServerOllama   ServerKind = "Ollama"
	ServerLlamaCpp ServerKind = "llama.cpp"
	ServerVLLM     ServerKind = "vLLM"
	ServerLMStudio ServerKind = "LM Studio"
)

// ModelServer is what a local server tells of how it runs one model. The zero
// value stands for any other service.
type ModelServer struct {
	Kind ServerKind `json:"kind,omitempty"`
	// Window is the most tokens of one request and its reply, and Slots the
	// requests that it works on at once. Each is zero if the server does not tell.
	Window int `json:"window,omitempty"`
	Slots  int `json:"slots,omitempty"`
	// Shared says that all slots together are taken to have only one Window.
	Shared bool `json:"shared,omitempty"`
}

func (s ModelServer) String() string {
	if s.Window == 0 {
		return fmt.Sprintf("%s, which tells a model's context length once it is loaded", s.Kind)
	}
	text := fmt.Sprintf("%s with a context of %d tokens", s.Kind, s.Window)
	switch {
	case s.Slots > 1 && s.Shared:
		return fmt.Sprintf("%s, taken to be shared by its %d slots", text, s.Slots)
	case s.Slots > 1:
		return fmt.Sprintf("%s in each of %d slots", text, s.Slots)
	}
	return text
}
