package notify

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs/route"
)

var toPhone = Receivers{Notify: config.Notify{URL: "https://secret-host.invalid/secret-topic", Format: config.FormatText}}

// receiver stands where the network does, so that the clock can be a fake one.
type receiver struct {
	// status is the answer to a try that comes so long after the first. Zero is silence, -1 a failed look-up,
	// -2 a proxy that refuses its login, and -3 one that is not there.
	status func(after time.Duration) int

	mu    sync.Mutex
	tries []time.Time
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	r.mu.Lock()
	r.tries = append(r.tries, time.Now())
	status := r.status(time.Since(r.tries[0]))
	r.mu.Unlock()
	switch status {
	case 0:
		<-req.Context().Done()
		return nil, req.Context().Err()
	case -1:
		return nil, fmt.Errorf("lookup %s: no such host", req.URL.Hostname())
	case -2, -3:
		return nil, &route.Error{Lasting: true, Absent: status == -3}
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Location": {"/other"}}, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func (r *receiver) span() time.Duration { return r.tries[len(r.tries)-1].Sub(r.tries[0]) }

func listen(t *testing.T, status func(time.Duration) int) *receiver {
	r := &receiver{status: status}
	clientOf = func(via route.Route) *http.Client {
		client := via.Client()
		client.Transport = r
		return client
	}
	t.Cleanup(func() { clientOf = route.Route.Client })
	return r
}

func openStore(t *testing.T) *store.Store {
	db, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func expectSettled(t *testing.T, outbox *Outbox) {
	t.Helper()
	outbox.Wait()
	if left, err := outbox.db.Notices(); err != nil || len(left) > 0 || outbox.Busy() {
		t.Errorf("the outbox still has %v, %v", left, err)
	}
}

func TestOnlyAReceiverThatIsDownIsTriedForAnHour(t *testing.T) {
	for status, again := range map[int]bool{
		204: false, 302: false, 403: false, 404: false, 429: true, 503: true, 0: true, -1: true, -2: false, -3: true,
	} {
		synctest.Test(t, func(t *testing.T) {
			phone := listen(t, func(time.Duration) int { return status })
			outbox, began := NewOutbox(t.Context(), openStore(t)), time.Now()
			outbox.Send(toPhone, Notice{Text: "news"})
			if time.Since(began) > 0 {
				t.Errorf("%d: the run was held up", status)
			}
			expectSettled(t, outbox)
			if again && (phone.span()-persistence).Abs() > 2*maxPause || !again && len(phone.tries) != 1 {
				t.Errorf("%d: %d tries in %s", status, len(phone.tries), phone.span())
			}
		})
	}
}

func TestTheNextControllerDeliversWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outage = 30 * time.Minute
		phone := listen(t, func(after time.Duration) int {
			if after < outage {
				return http.StatusBadGateway
			}
			return http.StatusOK
		})
		db := openStore(t)
		life, end := context.WithTimeout(t.Context(), outage/2)
		defer end()
		first := NewOutbox(life, db)
		first.Send(toPhone, Notice{Text: "news"})
		first.Wait()

		next := NewOutbox(t.Context(), db)
		next.Recover()
		expectSettled(t, next)
		if late := phone.span() - outage; late < 0 || late > maxPause {
			t.Errorf("it was delivered %s after the receiver came back", late)
		}
	})
}

func TestAFailureNamesNoPartOfTheURL(t *testing.T) {
	for _, status := range []int{-1, 302, 500} {
		listen(t, func(time.Duration) int { return status })
		err := attempt(t.Context(), store.Notice{To: toPhone.Notify}, nil, route.Route{})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%d: the error is %v", status, err)
		}
	}
}

func TestTheLineClaimsOnlyWhatWasChecked(t *testing.T) {
	for want, steps := range map[string][]store.Step{
		"completed":                           {{Verification: api.Unverified}},
		"completed, and passed its checks":    {{Verification: api.Unverified}, {Verification: api.Passed}},
		"completed, but a check did not pass": {{Verification: api.Passed}, {Verification: api.NotPassed}},
	} {
		state := snapshot.State{Steps: steps}
		state.Summary = store.Summary{ID: "wf_a", Workflow: "two\nlines", Computer: "box", Status: api.Completed}
		if got := Of(state).Text; got != "two lines on box "+want+" (wf_a)" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLineNamesWeakenedTestsInPlaceOfAPass(t *testing.T) {
	state := snapshot.State{Steps: []store.Step{{Verification: api.Passed}}}
	state.Summary = store.Summary{ID: "wf_a", Workflow: "fix", Computer: "box", Status: api.Completed, Weakened: "a_test.go (deleted)"}
	if got := Of(state).Text; got != "fix on box completed, but its change weakens tests: a_test.go (deleted) (wf_a)" {
		t.Errorf("got %q", got)
	}
}
