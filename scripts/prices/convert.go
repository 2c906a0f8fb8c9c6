package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// providers gives models.dev's id for each of packetflow's hosted presets.
var providers = map[string]string{
	"anthropic": "anthropic", "deepseek": "deepseek", "gemini": "google", "groq": "groq",
	"mistral": "mistral", "openai": "openai", "openrouter": "openrouter", "xai": "xai",
}

type provider struct {
	Models map[string]model
}

type model struct {
	Cost struct {
		rates
		Tiers []rates
	}
	Modalities struct{ Output []string }
}

// rates are dollars for a million tokens. Tier is set on those that apply to long inputs.
type rates struct {
	Input, Output *float64
	CacheRead     *float64 `json:"cache_read"`
	CacheWrite    *float64 `json:"cache_write"`
	Tier          struct {
		Type string
		Size int64
	}
}

// convert makes the lines of list.txt from models.dev's api.json.
func convert(data []byte) (string, error) {
	var all map[string]json.RawMessage // so that only the providers that are used must be well formed
	if err := json.Unmarshal(data, &all); err != nil {
		return "", fmt.Errorf("it is not models.dev's api.json: %w", err)
	}
	var out strings.Builder
	for _, preset := range slices.Sorted(maps.Keys(providers)) {
		var p provider
		if err := json.Unmarshal(all[providers[preset]], &p); err != nil {
			return "", fmt.Errorf("the provider %s is missing or cannot be read: %w", providers[preset], err)
		}
		before := out.Len()
		for _, name := range slices.Sorted(maps.Keys(p.Models)) {
			out.WriteString(p.Models[name].lines(preset + "/" + name))
		}
		if out.Len() == before {
			return "", fmt.Errorf("the provider %s has no model with a price", providers[preset])
		}
	}
	return out.String(), nil
}

// lines is empty for a model whose price cannot be told from its tokens of text.
func (m model) lines(name string) (text string) {
	if !slices.Equal(m.Modalities.Output, []string{"text"}) || strings.ContainsFunc(name, unicode.IsSpace) {
		return ""
	}
	tiers := slices.SortedFunc(slices.Values(m.Cost.Tiers), func(a, b rates) int { return cmp.Compare(a.Tier.Size, b.Tier.Size) })
	for i, r := range append([]rates{m.Cost.rates}, tiers...) {
		if r.Input == nil || r.Output == nil || i > 0 && r.Tier.Type != "context" {
			return ""
		}
		// A service with no rate for its cache bills those tokens as input.
		read, write := *cmp.Or(r.CacheRead, r.Input), *cmp.Or(r.CacheWrite, r.Input)
		if min(*r.Input, *r.Output, read, write) < 0 {
			return ""
		}
		text += fmt.Sprintf("%s\t%d\t%g\t%g\t%g\t%g\n", name, r.Tier.Size, *r.Input, *r.Output, read, write)
	}
	return text
}
