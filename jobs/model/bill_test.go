package model

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestAServicesOwnFigure(t *testing.T) {
	for usage, want := range map[string]jobs.Bill{
		`{"cost": 0.95, "cost_details": {"upstream_inference_cost": 19}}`:                  {Stated: true, Amount: jobs.Dollars(0.95)},
		`{"cost": 0.95, "is_byok": true, "cost_details": {"upstream_inference_cost": 19}}`: {Stated: true, Amount: jobs.Dollars(19.95)},
		`{"cost": 0}`:                     {Stated: true},
		`{"cost": 0, "is_byok": true}`:    {},
		`{"cost": {"total_cost": 0.006}}`: {},
		`{"cost": -1}`:                    {},
		`{"cost": null}`:                  {},
	} {
		var stated statedCost
		if err := json.Unmarshal([]byte(usage), &stated); err != nil || stated.bill() != want {
			t.Errorf("%s gives %+v, %v", usage, stated.bill(), err)
		}
	}
}

// tab is a meter that admits so many requests.
type tab struct {
	most    int
	charged []jobs.Usage
}

func (m *tab) Charge(used jobs.Usage) { m.charged = append(m.charged, used) }

func (m *tab) Admit() error {
	if len(m.charged) == m.most {
		return jobs.Errorf(jobs.CodeMaxCost, "no more")
	}
	return nil
}

func TestAMeterSeesBrokenRepliesAndSummaries(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	broken := func(ctx context.Context, client *http.Client, _ jobs.Turn) (jobs.Message, jobs.Usage, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		resp, err := client.Do(req)
		if err == nil {
			resp.Body.Close()
		}
		return jobs.Message{}, jobs.Usage{Input: 7}, errors.New("the stream broke")
	}
	client := NewClient(jobs.Endpoint{API: jobs.APIAnthropic, BaseURL: server.URL}, "", broken)
	turn := jobs.Turn{Model: "m", Conversation: jobs.Conversation{Messages: []jobs.Message{{Role: jobs.RoleUser, Text: "Go."}}}}
	compact := func(ctx context.Context, turn jobs.Turn) (jobs.Answer, jobs.Usage, error) {
		return client.Compact(ctx, turn, "")
	}
	for _, ask := range []func(context.Context, jobs.Turn) (jobs.Answer, jobs.Usage, error){client.Next, compact} {
		meter := &tab{most: 1}
		turn.Meter = meter
		_, _, err := ask(t.Context(), turn)
		want := []jobs.Usage{{Requests: 1, Input: 7, Bill: jobs.Bill{Broken: true}}}
		if jobs.CodeOf(err) != jobs.CodeMaxCost || !slices.Equal(meter.charged, want) {
			t.Errorf("%v after %+v", err, meter.charged)
		}
	}
}
