package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/model"
)

func TestHeadersAndAQuery(t *testing.T) {
	const token, query = "tok-3f9a1c77b04d", "api-version=2025-04-01-preview&scope=a%2Fb"
	service := model.Start(func(model.Request) model.Reply { return model.Reply{Text: "It is " + token} })
	defer service.Close()
	origin, _ := url.Parse(service.Origin)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != query || r.Header.Get("Anthropic-Workspace-Id") != "w: $1" || r.Header.Get("Authorization") != "" {
			t.Errorf("%s came with %v", r.URL, r.Header)
		}
		switch got := r.Header.Get("Api-Key"); {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case got != token:
			http.Error(w, "not valid: "+strings.TrimPrefix(got, "Bearer "), http.StatusUnauthorized)
		default:
			httputil.NewSingleHostReverseProxy(origin).ServeHTTP(w, r)
		}
	}))
	defer front.Close()

	turn := jobs.Turn{Model: "m"}
	turn.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: "Hello."}}
	for _, api := range []jobs.API{jobs.APIOpenAIChat, jobs.APIOpenAIResponses, jobs.APIAnthropic} {
		var g Gateway
		endpoint := jobs.Endpoint{
			API: api, BaseURL: front.URL + "/v1/?" + query,
			Headers: jobs.Headers("").With("anthropic-workspace-id", "w: $1"), HeadersEnv: jobs.Headers("").With("api-key", "TOKEN"),
		}
		reply, _, err := g.Replier("p", endpoint, "", token+"\n").Reply(t.Context(), turn)
		if err != nil || reply.Text != "It is [key]" || g.CheckKey(t.Context(), endpoint, "", token) != nil {
			t.Errorf("%s: got %+v, %v", api, reply, err)
		}
		for _, wrong := range []string{"Bearer mistyped", "mistyped\nx-a: 1"} {
			_, _, err = g.Replier("p", endpoint, "", wrong).Reply(t.Context(), turn)
			for _, err := range []error{err, g.CheckKey(t.Context(), endpoint, "", wrong)} {
				if text := fmt.Sprint(err); jobs.CodeOf(err) != jobs.CodeAuth || !strings.Contains(text, "TOKEN") || strings.Contains(text, "mistyped") {
					t.Errorf("%s: a wrong key gives %v", api, err)
				}
			}
		}
		endpoint.BaseURL = front.URL + "/moved?" + query
		if _, _, err = g.Replier("p", endpoint, "", token).Reply(t.Context(), turn); !strings.Contains(fmt.Sprint(err), "not followed") {
			t.Errorf("%s: a redirect gives %v", api, err)
		}
	}
}
