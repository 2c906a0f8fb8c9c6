package model

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// unused is never dialled: these tests stand in for the protocol, on a fake clock.
var unused = jobs.Endpoint{API: jobs.APIOpenAIChat, BaseURL: "http://127.0.0.1/v1"}

func TestPatience(t *testing.T) {
	offline := &networkError{errors.New("network is down")}
	sent := func(status int, header, value string) error {
		return &ServiceError{Status: status, header: http.Header{header: {value}}}
	}
	const (
		forever        = 1000 * time.Hour
		secondAndAHalf = 1500 * time.Millisecond
		inTwoMinutes   = "Sat, 01 Jan 2000 00:02:00 GMT" // by the fake clock
	)
	for name, c := range map[string]struct {
		err         error
		lasts       time.Duration
		underway    bool
		code        jobs.Code
		least, most time.Duration
	}{
		"dead at first contact": {offline, forever, false, jobs.CodeFailed, 0, time.Second},
		"network comes back":    {offline, 50 * time.Minute, true, "", 50 * time.Minute, 51 * time.Minute},
		"network stays away":    {offline, forever, true, jobs.CodeFailed, 59 * time.Minute, time.Hour},
		"server stays broken":   {&ServiceError{Status: 500}, forever, true, jobs.CodeFailed, time.Minute, 2 * time.Minute},
		"seconds":               {sent(429, "Retry-After", "40"), time.Second, false, "", 40 * time.Second, 40 * time.Second},
		"milliseconds":          {sent(503, "Retry-After-Ms", "1500"), time.Second, false, "", secondAndAHalf, secondAndAHalf},
		"date":                  {sent(429, "Retry-After", inTwoMinutes), time.Second, false, "", 2 * time.Minute, 2 * time.Minute},
		"nonsense":              {sent(429, "Retry-After", "NaN"), time.Millisecond, false, "", 0, time.Second},
		"a wait of ages":        {sent(429, "Retry-After", "1e30"), forever, false, jobs.CodeQuota, 0, 0},
		"limited for good":      {sent(429, "Retry-After", "0"), forever, false, jobs.CodeQuota, 14 * time.Minute, 15 * time.Minute},
		"stall":                 {nil, forever, false, jobs.CodeTimeout, 30 * time.Minute, 31 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				replier := Wrap(unused, "", func(ctx context.Context, _ *http.Client, _ jobs.Turn) (jobs.Message, jobs.Usage, error) {
					switch {
					case time.Since(start) >= c.lasts:
						return jobs.Message{Text: "ok"}, jobs.Usage{}, nil
					case c.err == nil:
						<-ctx.Done()
						return jobs.Message{}, jobs.Usage{}, ctx.Err()
					}
					return jobs.Message{}, jobs.Usage{}, c.err
				})
				var turn jobs.Turn
				if c.underway {
					turn.Messages = []jobs.Message{{Role: jobs.RoleAssistant, Text: "earlier"}}
				}
				_, _, err := replier.Reply(t.Context(), turn)
				if took := time.Since(start); jobs.CodeOf(err) != c.code || took < c.least || took > c.most {
					t.Errorf("got %v after %s, want code %q after %s to %s", err, took, c.code, c.least, c.most)
				}
			})
		})
	}
}

func TestConcurrencyCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endpoint := unused
		endpoint.Concurrency, endpoint.IdleTimeout = 2, 90*time.Second
		var running atomic.Int32
		replier := Wrap(endpoint, "", func(ctx context.Context, _ *http.Client, _ jobs.Turn) (jobs.Message, jobs.Usage, error) {
			running.Add(1)
			defer running.Add(-1)
			time.Sleep(time.Minute)
			return jobs.Message{}, jobs.Usage{}, ctx.Err()
		})
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() {
				notice := func(e jobs.Event) { t.Errorf("waiting for a slot counted as a stall: %s", e.Text) }
				if _, _, err := replier.Reply(t.Context(), jobs.Turn{Progress: notice}); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		if n := running.Load(); n != 2 {
			t.Errorf("%d requests at once, want 2", n)
		}
		all.Wait()
	})
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   fault
	}{
		{400, "Your credit balance is too low to access the Anthropic API.", faultQuota},
		{402, "", faultQuota},
		{429, `You exceeded your current quota. "quotaId": "GenerateRequestsPerDayPerProjectPerModel"`, faultQuota},
		{429, `You exceeded your current quota. "quotaId": "GenerateRequestsPerMinutePerProjectPerModel"`, faultRateLimit},
		{400, "Please pass a valid API key", faultAuth},
		{403, "", faultAuth},
		{403, "Your input was flagged", faultPolicy},
		{400, "This model's maximum context length is 8192 tokens.", faultOverflow},
		{400, "the request exceeds the available context size", faultOverflow},
		{0, `{"code":"context_length_exceeded"}`, faultOverflow},
		{0, `{"code":"rate_limit_exceeded"}`, faultRateLimit},
		{400, `{"code":"tool_use_failed"}`, faultServer},
		{404, "model not found", faultRequest},
	} {
		if got := classify(&ServiceError{Status: c.status, Body: c.body}); got != c.want {
			t.Errorf("%d %s: got fault %d, want %d", c.status, c.body, got, c.want)
		}
	}
}

func TestDraftHidesASplitKey(t *testing.T) {
	const key = "sk-sk-0123456789"
	text := "é sk-" + key + key + " sk-s"
	for size := 1; size <= len(text); size++ {
		var got strings.Builder
		s := service{key: "a-longer-key-that-never-comes", headerKeys: []headerKey{{value: "Bearer " + key}}}
		d := draft{masked: s.replyMasker().Stream(), send: func(text string) { got.WriteString(text) }}
		for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
			d.write(jobs.Event{Text: rest[:min(size, len(rest))]})
		}
		d.flush()
		if got.String() != "é sk-[key][key] sk-s" {
			t.Errorf("in pieces of %d: got %q", size, got.String())
		}
	}
}
