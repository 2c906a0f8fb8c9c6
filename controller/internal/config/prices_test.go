package config

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/internal/gateway"
	"github.com/packetflow/packetflow/jobs"
)

func TestWhereAPriceComesFrom(t *testing.T) {
	c, err := load(t, `
		providers.work = {api = "anthropic", base_url = "https://API.anthropic.com/"}
		providers.openai.base_url = "https://gateway.example/v1"
		providers.proxy = {api = "openai-chat", base_url = "http://127.0.0.1:4000/v1"}
		providers.vllm.base_url = "https://rented.example/v1"
		prices."anthropic/opus" = {input = 1, output = 2.5}
		prices."ollama/metered" = {input = 1, output = 2, cache_read = 0}`)
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]string{
		"anthropic/opus": "own", "ollama/metered": "own", "work/sonnet": "listed", "codex/gpt-6.1-sol": "listed",
		"ollama/qwen3": "free", "openrouter/not/listed": "stated", "claude": "stated",
		"openai": "unknown", "proxy/gpt-6.1-sol": "unknown", "vllm/m": "unknown", "ollama/big:120b-cloud": "unknown",
		"anthropic/claude": "unknown", "codex": "unknown",
	}
	for _, preset := range gateway.Presets() {
		if preset.DefaultModel != "" && preset.Name != "openai" {
			cases[preset.Name] = "listed"
		}
	}
	for name, want := range cases {
		choice, err := c.Default(name)
		if err != nil {
			t.Fatal(err)
		}
		got := "unknown"
		switch tariff := c.Tariff(choice); {
		case tariff.Own:
			got = "own"
		case tariff.Price.Free():
			got = "free"
		case len(tariff.Price) > 0:
			got = "listed"
		case tariff.States:
			got = "stated"
		}
		if refused := c.CheckPriced(choice) != nil; got != want || refused != (want == "unknown") {
			t.Errorf("%s is %s (refused: %v), want %s", name, got, refused, want)
		}
	}
	opus, _ := c.Default("anthropic/opus")
	if got := c.Tariff(opus).Price[0]; got != (jobs.Rates{Input: 1, Output: 2.5, CacheRead: 1, CacheWrite: 1}) {
		t.Errorf("the rates are %+v", got)
	}
}

func TestALongInputIsPricedAtItsTier(t *testing.T) {
	c := Defaults(t.TempDir())
	choice, _ := c.Default("openai")
	price := c.Tariff(choice).Price
	if len(price) < 2 {
		t.Fatalf("the list has no tier for %s: %+v", choice, price)
	}
	for input, rates := range map[int64]jobs.Rates{price[1].Over: price[0], price[1].Over + 1: price[1]} {
		got, _ := price.Of(jobs.Usage{Requests: 1, Input: input, CacheRead: 1000, Output: 10})
		if want := jobs.Dollars((float64(input-1000)*rates.Input + 1000*rates.CacheRead + 10*rates.Output) / 1e6); got != want {
			t.Errorf("%d tokens cost %d, want %d", input, got, want)
		}
	}
}

func TestBadPricesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`limits.max_cost = -1`:                             "max_cost must be dollars",
		`limits.max_cost = nan`:                            "max_cost must be dollars",
		`limits.max_cost = "$5"`:                           "max_cost",
		`prices."qwen" = {input = 1, output = 1}`:          "name a model with its provider",
		`prices."olama/m" = {input = 1, output = 1}`:       `did you mean "ollama"`,
		`prices."ollama/m" = {input = 1}`:                  "both input and output",
		`prices."ollama/m" = {input = 1, output = inf}`:    "not a price",
		`prices."ollama/m" = {input = 1, cached_read = 1}`: `did you mean "cache_read"`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}
