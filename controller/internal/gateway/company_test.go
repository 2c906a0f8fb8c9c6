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
	"github.com/packetflow/packetflow/jobs/route"
	"github.com/packetflow/packetflow/testdata/rig/company"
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
				text := fmt.Sprint(err)
				if jobs.CodeOf(err) != jobs.CodeAuth || !strings.Contains(text, "TOKEN") || strings.Contains(text, "mistyped") {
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

func TestAShutWayPausesAtOnceThoughTheServiceIsKnown(t *testing.T) {
	service := model.Start(func(model.Request) model.Reply { return model.Reply{Text: "Hello."} })
	defer service.Close()
	origin, _ := url.Parse(service.Origin)
	network := company.Start(t, httputil.NewSingleHostReverseProxy(origin))
	var g Gateway
	reply := func(scheme, proxy string) error {
		via := route.From(func(name string) string { return map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}[name] })
		turn := jobs.Turn{Model: "m"}
		turn.Messages = []jobs.Message{{Role: jobs.RoleUser, Text: "Hello."}}
		endpoint := jobs.Endpoint{API: jobs.APIAnthropic, BaseURL: scheme + "://" + company.Host}
		_, _, err := g.Replier("p", endpoint, "").Reply(route.With(t.Context(), via), turn)
		return err
	}
	if err := reply("http", network.Proxy); err != nil {
		t.Fatal(err)
	}
	for want, err := range map[string]error{
		"wants a login": reply("http", network.Anonymous), "SSL_CERT_FILE": reply("https", network.Proxy),
	} {
		if jobs.CodeOf(err) != jobs.CodeAuth || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		t.Log(err)
	}
	if carried := network.Carried.Load(); carried != 2 {
		t.Errorf("the proxy carried %d requests, want one for each scheme", carried)
	}
}
