// Package servers recognises Ollama, llama.cpp, vLLM and LM Studio, and reads
// from each one's own API how it runs a model.
package servers

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// API reaches one server. A path starts at its root, which is the base URL without /v1.
type API interface {
	Get(path string, query url.Values, answer any) error
	// Post may take as long as a model takes to load.
	Post(path string, request, answer any) error
}

// listed is an entry of /v1/models.
type listed struct {
	ID    string
	Owner string `json:"owned_by"`
	// Window is vLLM's own addition.
	Window int `json:"max_model_len"`
}

// ErrNoModels is the error of a server that lists no model yet, and so cannot be recognised.
var ErrNoModels = errors.New("the server lists no model")

// Survey finds out which server this is, and how it runs model. With no model it
// tells of the first that is loaded. It fails only if the models cannot be listed:
// what a server does not tell beyond that is left zero.
func Survey(api API, model string) (jobs.ModelServer, error) {
	var list struct{ Data []listed }
	if err := api.Get("/v1/models", nil, &list); err != nil {
		return jobs.ModelServer{}, err
	}
	if len(list.Data) == 0 {
		return jobs.ModelServer{}, ErrNoModels
	}
	switch first := list.Data[0]; {
	case first.Owner == "llamacpp":
		return llamaCpp(api, model), nil
	case first.Owner == "vllm":
		return vllm(list.Data, model), nil
	case first.Owner == "organization_owner":
		return lmStudio(api, model), nil
	case strings.Contains(first.ID, ":"): // each of Ollama's names has a tag, and its owners vary
		return ollama(api, model), nil
	}
	return jobs.ModelServer{}, nil
}

// llamaCppSlots is how many slots llama-server has unless it is given a number. Only
// then do they share a cache by default, and no answer of the server says whether they do.
const llamaCppSlots = 4

func llamaCpp(api API, model string) jobs.ModelServer {
	var props struct {
		Slots int `json:"total_slots"`
		Slot  struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	var query url.Values
	if model != "" {
		query = url.Values{"model": {model}} // for a server that routes between several
	}
	_ = api.Get("/props", query, &props) // a proxy may pass only /v1 on
	return jobs.ModelServer{Kind: jobs.ServerLlamaCpp, Window: props.Slot.Window, Slots: props.Slots, Shared: props.Slots == llamaCppSlots}
}

// vllm has no slots to tell of: it queues whatever its cache cannot hold.
func vllm(list []listed, model string) jobs.ModelServer {
	server := jobs.ModelServer{Kind: jobs.ServerVLLM, Window: list[0].Window} // an adapter has the length of its base
	for _, m := range list {
		if m.ID == model && m.Window > 0 {
			server.Window = m.Window
		}
	}
	return server
}

func lmStudio(api API, model string) jobs.ModelServer {
	server := jobs.ModelServer{Kind: jobs.ServerLMStudio}
	var list struct {
		Models []struct {
			Key, Type string
			Loaded    []struct {
				ID     string
				Config struct {
					Window   int `json:"context_length"`
					Parallel int
				}
			} `json:"loaded_instances"`
		}
	}
	if api.Get("/api/v1/models", nil, &list) != nil || list.Models == nil {
		server.Window = oldLMStudioWindow(api, model)
		return server
	}
	for _, m := range list.Models {
		for _, loaded := range m.Loaded {
			if loaded.ID == model || server.Window == 0 && (m.Key == model || model == "" && m.Type == "llm") {
				server.Window, server.Slots = loaded.Config.Window, loaded.Config.Parallel
			}
		}
	}
	server.Shared = server.Slots > 1 // its default, which the list does not show
	return server
}

// oldLMStudioWindow asks as versions before 0.4 want it.
func oldLMStudioWindow(api API, model string) int {
	var list struct {
		Data []struct {
			ID     string
			Window int `json:"loaded_context_length"`
		}
	}
	_ = api.Get("/api/v0/models", nil, &list) // the length then stays unknown
	for _, m := range list.Data {
		if m.Window > 0 && (m.ID == model || model == "") {
			return m.Window
		}
	}
	return 0
}

func ollama(api API, model string) jobs.ModelServer {
	var running struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	// Ollama passes a cloud model's requests on to its hosted service.
	inCloud := strings.HasSuffix(model, ":cloud") || strings.HasSuffix(model, "-cloud")
	if inCloud || api.Get("/api/ps", nil, &running) != nil || running.Models == nil {
		return jobs.ModelServer{}
	}
	server := jobs.ModelServer{Kind: jobs.ServerOllama}
	if model != "" {
		// The length is chosen as the model loads, and another program may have loaded it
		// with its own. A request with no prompt loads it as our requests will have it.
		if api.Post("/api/generate", map[string]string{"model": model}, &struct{}{}) != nil || api.Get("/api/ps", nil, &running) != nil {
			return server
		}
	}
	for _, m := range running.Models {
		if model == "" || strings.EqualFold(m.Name, model) || strings.EqualFold(m.Name, model+":latest") {
			server.Window = m.Window
			break
		}
	}
	return server
}

// roomyWindow is enough for most work, and within what nearly every model can take.
const roomyWindow = 32768

// HowToRaise names the server's own setting for a longer context, with a value.
func HowToRaise(server jobs.ModelServer) string {
	window := max(roomyWindow, 2*server.Window)
	switch server.Kind {
	case jobs.ServerOllama:
		return fmt.Sprintf("start Ollama with OLLAMA_CONTEXT_LENGTH=%d (or raise num_ctx, if the model's Modelfile sets it)", window)
	case jobs.ServerLlamaCpp:
		if !server.Shared {
			window *= max(server.Slots, 1) // -c is divided among them
		}
		return fmt.Sprintf("start llama-server with -c %d", window)
	case jobs.ServerVLLM:
		return fmt.Sprintf("start vLLM with --max-model-len %d", window)
	case jobs.ServerLMStudio:
		return fmt.Sprintf("load the model in LM Studio with a Context Length of %d", window)
	}
	return "raise the server's context length"
}

// hosted are the domains of services that are none of these servers.
var hosted = []string{
	"anthropic.com", "openai.com", "openrouter.ai", "deepseek.com", "googleapis.com", "groq.com", "mistral.ai", "x.ai",
	"azure.com", "api.aws", "ollama.com", "together.xyz", "together.ai", "fireworks.ai", "cerebras.ai", "deepinfra.com",
	"router.huggingface.co", "api.nvidia.com", "moonshot.ai", "z.ai", "aliyuncs.com",
}

// IsHosted reports whether host belongs to a known hosted service, which is not to be surveyed.
func IsHosted(host string) bool {
	host = "." + strings.TrimSuffix(strings.ToLower(host), ".")
	for _, domain := range hosted {
		if strings.HasSuffix(host, "."+domain) {
			return true
		}
	}
	return strings.HasPrefix(host, ".bedrock") && strings.HasSuffix(host, ".amazonaws.com")
}
