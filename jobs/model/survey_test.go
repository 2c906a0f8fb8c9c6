package model

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model/internal/servers"
)

// pages are a server's answers by path.
type pages map[string]string

// firstLine, in a page, stands for that of the task in the request.
const firstLine = "FIRST LINE"

var taskStart = regexp.MustCompile(`\w*The task`)

func llamaCppPages(window, slots int) pages {
	return pages{
		"/v1/models": `{"data":[{"id":"m.gguf","owned_by":"llamacpp"}]}`,
		"/props":     fmt.Sprintf(`{"total_slots":%d,"default_generation_settings":{"n_ctx":%d}}`, slots, window),
	}
}

func ollamaPages(window int) pages {
	return pages{
		"/v1/models":    `{"data":[{"id":"me/other:7b","owned_by":"me"}]}`,
		"/api/generate": `{"done":true,"done_reason":"load"}`,
		"/api/ps": fmt.Sprintf(`{"models":[{"name":"me/other:7b","context_length":512},`+
			`{"name":"m:latest","context_length":%d}]}`, window),
	}
}

func vllmPages(window int) pages {
	return pages{"/v1/models": fmt.Sprintf(`{"data":[{"id":"m","owned_by":"vllm","max_model_len":%d}]}`, window)}
}

func lmStudioPages(path, page string) pages {
	return pages{"/v1/models": `{"data":[{"id":"m","owned_by":"organization_owner"}]}`, path: page}
}

// ownServer serves pages, and answers turns by the size of their requests.
type ownServer struct {
	*client
	t *testing.T

	mu      sync.Mutex
	pages   pages
	asked   []string
	turns   []int
	notices []string
}

type turnAnswer func(w http.ResponseWriter, size int)

func startOwnServer(t *testing.T, endpoint jobs.Endpoint, p pages, answer turnAnswer) *ownServer {
	s := &ownServer{t: t, pages: p}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		isTurn := strings.Contains(string(body), `"stream":true`)
		s.mu.Lock()
		page, ok := s.pages[r.URL.Path]
		if isTurn {
			s.turns = append(s.turns, len(body))
		} else {
			s.asked = append(s.asked, r.URL.Path)
		}
		s.mu.Unlock()
		switch {
		case r.Header.Get("Authorization") != "Bearer the-key":
			t.Errorf("%s came without the key", r.URL.Path)
		case isTurn:
			answer(w, len(body))
		case ok:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, strings.ReplaceAll(page, firstLine, string(taskStart.Find(body))))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	endpoint.API, endpoint.BaseURL = jobs.APIOpenAIChat, server.URL+"/v1"
	s.client = NewClient(endpoint, "the-key", nil).(*client)
	return s
}

func answerCounting(input, output int) turnAnswer {
	return func(w http.ResponseWriter, _ int) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],`+
			`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\n", input, output)
	}
}

// ask takes a job's turn, with a task and one tool's output of the given sizes.
func (s *ownServer) ask(job string, task, output int) error {
	turn := jobs.Turn{Job: job, Model: "m", Progress: func(e jobs.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if e.Kind == jobs.EventNotice {
			s.notices = append(s.notices, e.Text)
		}
	}}
	turn.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: "The task\n" + strings.Repeat("t", task)}}
	if output > 0 {
		turn.Messages = append(turn.Messages,
			jobs.Message{Role: jobs.RoleAssistant, Calls: []jobs.ToolCall{{ID: "a", Name: "read", Arguments: "{}"}}},
			jobs.Message{Role: jobs.RoleTool, CallID: "a", Text: strings.Repeat("o", output)})
	}
	_, _, err := s.Reply(s.t.Context(), turn)
	return err
}

// begin surveys the server, as a job does first.
func (s *ownServer) begin() *ownServer {
	s.t.Helper()
	s.must(errOf(s.Survey(s.t.Context(), "m")))
	return s
}

func errOf(_ jobs.ModelServer, err error) error { return err }

func (s *ownServer) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// saysOrIsNil reports whether err has the text, or for no text is nil.
func saysOrIsNil(err error, text string) bool {
	return (err == nil) == (text == "") && strings.Contains(fmt.Sprint(err), text)
}

func TestServersTellOfThemselves(t *testing.T) {
	const instance = `{"models":[{"key":"m","type":"llm","loaded_instances":[{"id":"m:2","config":{"context_length":%d,"parallel":4}}]}]}`
	loaded := func(window int) pages { return lmStudioPages("/api/v1/models", fmt.Sprintf(instance, window)) }
	for name, c := range map[string]struct {
		pages         pages
		set           jobs.Endpoint
		want, refusal string
	}{
		"llama.cpp": {
			pages: llamaCppPages(8192, 4), want: "llama.cpp with a context of 8192 tokens, taken to be shared by its 4 slots",
		},
		"concurrency":       {pages: llamaCppPages(8192, 4), set: jobs.Endpoint{Concurrency: 4}, want: "8192 tokens in each of 4 slots"},
		"divided slots":     {pages: llamaCppPages(4096, 2), want: "4096 tokens in each of 2 slots", refusal: "llama-server with -c 65536"},
		"Ollama":            {pages: ollamaPages(32768), want: "Ollama with a context of 32768 tokens"},
		"Ollama's default":  {pages: ollamaPages(4096), want: "4096", refusal: "OLLAMA_CONTEXT_LENGTH=32768"},
		"small by choice":   {pages: ollamaPages(4096), set: jobs.Endpoint{ContextWindow: 4096}, want: "4096"},
		"smaller than set":  {pages: ollamaPages(4096), set: jobs.Endpoint{ContextWindow: 32768}, want: "4096", refusal: "at least 8192"},
		"vLLM":              {pages: vllmPages(2048), want: "vLLM with a context of 2048", refusal: "--max-model-len 32768"},
		"LM Studio":         {pages: loaded(16384), want: "16384 tokens, taken to be shared"},
		"LM Studio, small":  {pages: loaded(4096), want: "4096", refusal: "Context Length of"},
		"LM Studio 0.3":     {pages: lmStudioPages("/api/v0/models", `{"data":[{"id":"m","loaded_context_length":9000}]}`), want: "9000"},
		"LM Studio, unused": {pages: lmStudioPages("/api/v1/models", `{"models":[]}`), want: "once it is loaded"},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := startOwnServer(t, c.set, c.pages, nil).Survey(t.Context(), "m")
			if !strings.Contains(server.String(), c.want) || !saysOrIsNil(err, c.refusal) {
				t.Errorf("got %q and %v; want %q and %q", server, err, c.want, c.refusal)
			}
		})
	}
}

func TestOtherServicesAreLeftAlone(t *testing.T) {
	for host, want := range map[string]bool{
		"api.openai.com": true, "API.X.AI.": true, "me.openai.azure.com": true, "bedrock-runtime.us-east-1.amazonaws.com": true,
		"127.0.0.1": false, "box.ai": false, "ec2-1.compute.amazonaws.com": false,
	} {
		if servers.IsHosted(host) != want {
			t.Errorf("%s: want hosted to be %v", host, want)
		}
	}
	s := startOwnServer(t, jobs.Endpoint{}, pages{"/v1/models": `{"data":[{"id":"m"}]}`}, nil).begin().begin()
	if !slices.Equal(s.asked, []string{"/v1/models"}) {
		t.Errorf("a gateway was asked for %q", s.asked)
	}
}

func TestTurnsKeepToTheToldWindowAndAskNothing(t *testing.T) {
	s := startOwnServer(t, jobs.Endpoint{ContextWindow: 256_000}, ollamaPages(8192), answerCounting(5000, 10)).begin()
	asked := len(s.asked)
	for range 3 {
		s.must(s.ask("job", 100, 100_000))
	}
	if len(s.asked) != asked || len(s.turns) != 3 || s.turns[0] > 8192*bytesPerToken {
		t.Errorf("asked %q, and sent turns of %v bytes", s.asked, s.turns)
	}

	// The next job finds that the server has been restarted.
	s.pages = ollamaPages(65536)
	s.must(s.begin().ask("next", 100, 100_000))
	if s.turns[3] < 100_000 {
		t.Errorf("only %d bytes were sent", s.turns[3])
	}
}

func TestACutPromptIsNeverASuccess(t *testing.T) {
	rendering := func(prompt string) pages {
		p := ollamaPages(8192)
		p["/v1/chat/completions"] = `{"_debug_info":{"rendered_template":"` + prompt + `"}}`
		return p
	}
	lmStudio := lmStudioPages("/api/v0/models", `{"data":[{"id":"m","loaded_context_length":8192}]}`)
	for name, c := range map[string]struct {
		pages                       pages
		task, output, read, written int
		want                        string
	}{
		"cut to the window":    {pages: ollamaPages(8192), task: 30_000, read: 8192, want: "cut a prompt of about"},
		"cut to a half":        {pages: ollamaPages(8192), task: 100_000, read: 4098, want: "OLLAMA_CONTEXT_LENGTH=32768"},
		"shifted by the reply": {pages: ollamaPages(8192), task: 15_000, read: 5000, written: 4000, want: "dropped the start"},
		"the task is dropped":  {pages: rendering("ooo"), task: 15_000, output: 10, read: 30, want: "dropped the oldest messages"},
		"a later one repeats":  {pages: rendering("The task"), task: 15_000, output: 10, read: 30, want: "dropped the oldest"},
		"cached":               {pages: rendering(firstLine), task: 15_000, output: 10, read: 30},
		"cached, and too old":  {pages: ollamaPages(8192), task: 15_000, output: 10, read: 30},
		"nearly full":          {pages: rendering(firstLine), task: 15_000, output: 10, read: 8000, written: 100},
		"LM Studio":            {pages: lmStudio, task: 40_000, read: 4000, want: "a Context Length of 32768"},
		"LM Studio, whole":     {pages: lmStudio, task: 30_000, read: 7000},
		"llama.cpp never cuts": {pages: llamaCppPages(8192, 4), task: 60_000, read: 8191},
		"behind a proxy":       {task: 120_000, read: 4096, want: "to fit its context of 4096"},
		"a proxy's cache":      {task: 120_000, read: 4000},
	} {
		t.Run(name, func(t *testing.T) {
			s := startOwnServer(t, jobs.Endpoint{}, c.pages, answerCounting(c.read, cmp.Or(c.written, 1))).begin()
			if err := s.ask("job", c.task, c.output); !saysOrIsNil(err, c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAModelThatLoadsOnFirstUseIsAskedAgain(t *testing.T) {
	s := startOwnServer(t, jobs.Endpoint{}, lmStudioPages("/api/v1/models", `{"models":[]}`), answerCounting(2000, 1)).begin()
	s.pages = lmStudioPages("/api/v0/models", `{"data":[{"id":"m","loaded_context_length":4096}]}`)
	if err := s.ask("job", 40_000, 0); !saysOrIsNil(err, "its context of 4096") {
		t.Error(err)
	}
}

func TestAServerWithNoModelYetIsAskedAgain(t *testing.T) {
	s := startOwnServer(t, jobs.Endpoint{}, pages{"/v1/models": `{"object":"list","data":null}`}, nil).begin()
	s.pages = ollamaPages(4096) // the user has pulled one
	if _, err := s.Survey(t.Context(), "m"); !saysOrIsNil(err, "a context of 4096") {
		t.Error(err)
	}
}

func TestABareAddressIsToldToAddV1(t *testing.T) {
	s := startOwnServer(t, jobs.Endpoint{}, ollamaPages(8192), func(w http.ResponseWriter, _ int) { http.NotFound(w, nil) }).begin()
	if err := s.ask("job", 100, 0); !saysOrIsNil(err, "check the model's name") {
		t.Error(err)
	}
	s.client = NewClient(jobs.Endpoint{API: s.API, BaseURL: strings.TrimSuffix(s.BaseURL, "v1")}, "the-key", nil).(*client)
	if err := s.begin().ask("job", 100, 0); !saysOrIsNil(err, "add /v1") {
		t.Error(err)
	}
}

func TestACutIsFoundAfterARestartWithALongerContext(t *testing.T) {
	s := startOwnServer(t, jobs.Endpoint{}, ollamaPages(8192), answerCounting(9000, 1)).begin()
	s.pages = ollamaPages(9000)
	if err := s.ask("job", 40_000, 0); !saysOrIsNil(err, "its context of 9000") {
		t.Error(err)
	}
}

func TestSharesOfTheCache(t *testing.T) {
	for name, c := range map[string]struct {
		pages        pages
		bytes, ahead int
		crowded      bool
	}{
		"long prompts, one cache":  {pages: llamaCppPages(8192, 4), bytes: 15_000, ahead: 1},
		"a large cache":            {pages: llamaCppPages(32768, 4), bytes: 30_000, ahead: 2},
		"short prompts, one cache": {pages: llamaCppPages(131072, 4), bytes: 15_000, ahead: 4},
		"a cache each":             {pages: llamaCppPages(8192, 3), bytes: 15_000, ahead: 3},
		"found to be shared":       {pages: llamaCppPages(8192, 3), bytes: 15_000, ahead: 1, crowded: true},
		"vLLM queues":              {pages: vllmPages(8192), bytes: 15_000, ahead: wholeCache},
	} {
		s := startOwnServer(t, jobs.Endpoint{}, c.pages, nil).begin()
		s.cacheFilled.Store(c.crowded)
		turn := jobs.Turn{Model: "m"}
		turn.System = strings.Repeat("s", c.bytes)
		if got := wholeCache / s.newExchange(turn).shareOf(turn); got != int64(c.ahead) {
			t.Errorf("%s: %d go ahead at once, want %d", name, got, c.ahead)
		}
	}
}

func TestAFullCacheIsNoLessonUntilItKeepsHappening(t *testing.T) {
	for refusals, wantWhole := range map[int]bool{maxCrowdedOut: true, maxCrowdedOut + 1: false} {
		var s *ownServer
		s = startOwnServer(t, jobs.Endpoint{}, llamaCppPages(8192, 4), func(w http.ResponseWriter, size int) {
			if len(s.turns) > refusals {
				answerCounting(size/4, 1)(w, size)
				return
			}
			w.Header().Set("Retry-After", "0")
			http.Error(w, `{"error":{"code":500,"message":"Context size has been exceeded.","type":"server_error"}}`, 500)
		}).begin()
		s.must(s.ask("job", 100, 15_000))
		if whole := s.turns[refusals] == s.turns[0]; whole != wantWhole {
			t.Errorf("after %d refusals the turns had %v bytes", refusals, s.turns)
		}
	}
}

func TestAnOverflowIsShownAndBindsOneJob(t *testing.T) {
	const groq = `{"error":{"message":"Request too large for model m on tokens per minute (TPM): Limit 8000, Requested 10136, ` +
		`please reduce your message size and try again.","type":"tokens","code":"rate_limit_exceeded"}}`
	var s *ownServer
	s = startOwnServer(t, jobs.Endpoint{}, nil, func(w http.ResponseWriter, size int) {
		if len(s.turns) == 1 {
			http.Error(w, groq, http.StatusRequestEntityTooLarge)
			return
		}
		answerCounting(size/4, 1)(w, size)
	})
	for _, job := range []string{"first", "first", "later"} {
		s.must(s.ask(job, 100, 40_000))
	}
	if refused := s.turns[0]; s.turns[1] >= refused || s.turns[2] != s.turns[1] || s.turns[3] != refused {
		t.Errorf("the turns had %v bytes", s.turns)
	}
	if told := strings.Join(s.notices, "\n"); !strings.Contains(told, "Limit 8000") || strings.Count(told, "this job keeps to about") != 1 {
		t.Errorf("the user was told %q", told)
	}
}

func TestAReplyThatFillsTheContextSetsNoLimitOnReplies(t *testing.T) {
	s := startOwnServer(t, jobs.Endpoint{}, llamaCppPages(8192, 4), func(w http.ResponseWriter, _ int) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"on"},"finish_reason":"length"}],`+
			`"usage":{"prompt_tokens":6144,"completion_tokens":2048}}`+"\n\n")
	}).begin()
	for range 2 {
		if err := s.ask("job", 100, 15_000); !saysOrIsNil(err, "cut off") {
			t.Fatal(err)
		}
	}
	if s.turns[1] != s.turns[0] {
		t.Errorf("the second request differs from the first: %v bytes", s.turns)
	}
}
