package loop

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver/drivertest"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

func TestComputerCallsTheModel(t *testing.T) {
	server := model.Start(func(r model.Request) model.Reply {
		if r.Results == nil {
			return model.Reply{Thinking: "hm", Calls: []model.Call{{Name: "list_dir"}}}
		}
		return model.Reply{Text: r.Prompt + " " + r.Results[0].Text}
	}).RequireKey("right")
	defer server.Close()
	job := drivertest.New(t, map[string]string{"a": ""})
	job.Job.History = []jobs.Message{{Role: jobs.RoleUser, Text: "earlier"}, says("yes")}
	m := jobs.Model{Provider: "box", Name: "m"}
	m.Endpoint = &jobs.Endpoint{API: jobs.APIOpenAIResponses, BaseURL: server.URL, KeyEnv: "BOX_KEY"}
	job.Job.Model = m

	for _, key := range []string{"", "wrong"} {
		job.Env["BOX_KEY"] = key
		if err := Check(t.Context(), m, job.Getenv); jobs.CodeOf(err) != jobs.CodeAuth || !strings.Contains(err.Error(), "BOX_KEY") {
			t.Errorf("with the key %q: %v", key, err)
		}
	}
	job.Env["BOX_KEY"] = "right"
	if err := Check(t.Context(), m, job.Getenv); err != nil {
		t.Error(err)
	}
	if result := Drive(t.Context(), job); result.Summary != "earlier a\n" {
		t.Errorf("result = %+v", result)
	}
	var usage jobs.Usage
	for _, event := range job.Events() {
		if event.Usage != nil {
			usage.Add(*event.Usage)
		}
	}
	if want := (jobs.Usage{Requests: 2, Input: 200, Output: 20}); usage != want {
		t.Errorf("usage = %+v, want %+v", usage, want)
	}

	first, _ := client(m, job.Getenv)
	endpoint := *m.Endpoint
	m.Endpoint = &endpoint
	if second, _ := client(m, job.Getenv); first != second {
		t.Error("two jobs of one endpoint do not share a client")
	}
}
