package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/company"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const (
	officeToken = "az-77b04d529c1e"
	boxToken    = "az-box-0d41e6a9"
	// officeConfig has a service as Azure's is: a query, and one header for a key.
	officeConfig = `default_model = "office/m"
[providers.office]
api = "openai-responses"
base_url = "https://model.test/v1?api-version=preview"
headers = { x-team = "ml" }
headers_env = { api-key = "OFFICE_TOKEN" }
[providers.there]
api = "openai-chat"
base_url = "https://model.test/v1?api-version=preview"
headers = { x-team = "ml" }
headers_env = { api-key = "BOX_TOKEN" }
from = "computer"
[notify]
url = "https://model.test/notices"
`
)

// intranet is a model service and a receiver of notices, in a company's network.
type intranet struct {
	*company.Network
	notices sync.Map
}

func newIntranet(t *testing.T, service *model.Server) *intranet {
	o := &intranet{}
	origin, _ := url.Parse(service.Origin)
	o.Network = company.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key := r.Header.Get("Api-Key"); {
		case r.URL.Path == "/notices":
			body, _ := io.ReadAll(r.Body)
			o.notices.Store(string(body), true)
		case r.URL.Query().Get("api-version") != "preview" || r.Header.Get("X-Team") != "ml":
			http.NotFound(w, r)
		case key != officeToken && key != boxToken:
			http.Error(w, "invalid subscription key "+key, http.StatusUnauthorized)
		default:
			httputil.NewSingleHostReverseProxy(origin).ServeHTTP(w, r)
		}
	}))
	return o
}

func (o *intranet) awaitNotice(t *testing.T, run string) {
	t.Helper()
	rig.Eventually(t, "the notice of the run's end", func() (found bool) {
		for notice := range o.notices.Range {
			found = found || strings.Contains(fmt.Sprint(notice), "completed ("+run)
		}
		return found
	})
}

// The laptop and the computer are in two networks, each with a proxy and an authority of its own.
// Every shell that calls the service has a proxy, so that its name is never looked up.
func TestACompanyNetwork(t *testing.T) {
	t.Parallel()
	service := model.Start(obedient)
	t.Cleanup(service.Close)
	here, there := newIntranet(t, service), newIntranet(t, service)
	w := world.New(t, world.Options{Deputy: true, Config: officeConfig})
	w.Write(filepath.Join(w.Box.Home, "ca.pem"), there.Authority)
	w.Write("certs/here.pem", here.Authority)
	w.Write("certs/there.pem", there.Authority)
	workflow(w, "ask", `prompt = 'call shell {"command": "env"}'`)
	workflow(w, "later", shell(awaitGate)+then("ask")+`prompt = "Hello."`)
	plain := scene{World: w, t: t} // which has started the controller
	removeProfile := plain.setProfile(fmt.Sprintf("https_proxy='%s' SSL_CERT_FILE=ca.pem BOX_TOKEN=%s", there.Proxy, boxToken))
	s := plain.exporting("HTTPS_PROXY="+here.Proxy, "SSL_CERT_FILE=certs/here.pem", "OFFICE_TOKEN="+officeToken)
	other := s.exporting("HTTPS_PROXY="+there.Proxy, "SSL_CERT_FILE=certs/there.pem")
	ask := []string{"workflows", "run", "ask"}
	completes := func(s scene, in *intranet, args ...string) {
		t.Helper()
		run := world.JSON[api.Run](s.World, args...)
		s.expectStatus(run, api.Completed)
		if env := string(run.Result); !strings.Contains(env, "HOME=") || strings.Contains(env, "_TOKEN") {
			t.Errorf("the job's environment is %s", env)
		}
		in.awaitNotice(t, run.ID)
	}

	completes(s, here, ask...)
	if there.Carried.Load() > 0 {
		t.Error("the run took another shell's proxy")
	}
	completes(s, here, onBox("ask", "--model", "there/m")...)
	if there.Carried.Load() == 0 {
		t.Error("the computer did not take its own proxy")
	}
	completes(other, there, ask...)
	expect(t, s.Run("doctor"), 0, "network", "in HTTPS_PROXY", "here.pem")
	expect(t, s.exporting("SSL_CERT_FILE=").Run("doctor"), 1, "Company Root", "SSL_CERT_FILE")
	expect(t, s.exporting("HTTPS_PROXY="+here.Anonymous).Run(ask...), 2, "HTTPS_PROXY", "wants a login")
	expect(t, s.exporting("OFFICE_TOKEN=").Run(ask...), 2, "OFFICE_TOKEN is not set")
	expect(t, s.Run(append(ask, "--env", "HTTPS_PROXY")...), 2, "would store the proxy's login")

	// After a restart the run keeps its own route, and waits for what was not stored.
	id := world.JSON[api.Run](s.World, onBox("later", "--detach")...).ID
	awaitGatekeeper(t, w)
	crashController(t, w)
	s.openGate()
	plain.Await(id, "the holdup", waitingOn(api.OnKey))
	expect(t, plain.Run("workflows", "show", id), 0, "without OFFICE_TOKEN")
	other.Await(id, "the proxy's holdup", func(run api.Run) bool {
		return strings.Contains(other.OK("workflows", "show", id).Stdout, "login in HTTPS_PROXY")
	})
	plain.expectStatus(plain.exporting("HTTPS_PROXY="+here.Proxy).run("attach", id), api.Completed)
	here.awaitNotice(t, id)

	expect(t, s.Run(onBox("ask", "--hand-off")...), 2, "OFFICE_TOKEN", "--send-key")
	here.CloseProxy()
	completes(s, there, onBox("ask", "--hand-off", "--send-key")...)

	removeProfile()
	for _, secret := range []string{officeToken, boxToken, company.PasswordCore} {
		s.expectNowhere(secret, "*", w.Box.Dir, w.Home)
	}
}
