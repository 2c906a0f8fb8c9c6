package activity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

// waits is what a run is held up by.
type waits struct {
	link       api.Waiting
	linkDetail string
	// keys names a variable for each job that lacks it.
	keys      []string
	questions []*question
	// attendants counts the watchers who can answer a question.
	attendants int
	// arrived fires when a client brings keys, or an attendant comes or goes.
	arrived signal
}

type question struct {
	api.Question
	answer chan bool
}

func (w *waits) describe() (api.Waiting, string) {
	switch {
	case w.link != "":
		return w.link, w.linkDetail
	case len(w.keys) > 0:
		return api.OnKey, fmt.Sprintf("the controller restarted without %s: run any packetflow command where it is set", w.keys[0])
	case len(w.questions) > 0:
		q := w.questions[0]
		return api.OnPermission, fmt.Sprintf("%s asks for the %s permission", q.Label, q.Action)
	}
	return "", ""
}

// SetLink says whether the run's computer is out of reach, and why.
func (r *Run) SetLink(waiting api.Waiting, detail string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waits.link, r.waits.linkDetail = waiting, detail
	r.touch()
}

// Waiting is what holds the run up, if anything.
func (r *Run) Waiting() api.Waiting {
	r.mu.Lock()
	defer r.mu.Unlock()
	on, _ := r.waits.describe()
	return on
}

// Env is the environment of the client that started or took up the run.
func (r *Run) Env() config.Env {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.env
}

// OfferKeys gives a run the keys that it is waiting for, if env has them.
func (r *Run) OfferKeys(env config.Env) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range r.waits.keys {
		if value := env.Get(name); value != "" && r.env.Get(name) == "" {
			r.env = append(slices.Clip(r.env), name+"="+value)
			r.waits.arrived.fire()
		}
	}
}

// key returns a provider's key. Keys are never stored, so a recovered run
// waits for a client that has it.
func (r *Run) key(ctx context.Context, name string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := r.env.Get(name); key != "" || name == "" {
		return key, nil
	}
	if !r.recovered {
		return "", jobs.Errorf(jobs.CodeAuth, "%s is not set: export it, and resume the run", name)
	}
	r.waits.keys = append(r.waits.keys, name)
	r.touch()
	for r.env.Get(name) == "" && ctx.Err() == nil {
		arrived := r.waits.arrived.wait()
		r.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	i := slices.Index(r.waits.keys, name)
	r.waits.keys = slices.Delete(r.waits.keys, i, i+1)
	r.touch()
	return r.env.Get(name), context.Cause(ctx)
}

// Attend says that a person can answer the run's questions, until leave.
func (r *Run) Attend() (leave func()) {
	count := func(n int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waits.attendants += n
		r.waits.arrived.fire()
	}
	count(1)
	return func() { count(-1) }
}

const maxQuestionDetail = 64 << 10

// askUser shows a question to the run's watchers. It is denied once nobody who
// could answer has been watching for the policy's time.
func (j *job) askUser(ctx context.Context, seq uint64, asked jobs.Question) (bool, error) {
	r := j.run
	r.mu.Lock()
	q := &question{answer: make(chan bool, 1), Question: api.Question{
		Job: j.rec.ID, Label: j.rec.Label, ID: seq, Action: firstWords(asked.Action), Detail: jobs.Clip(asked.Detail, maxQuestionDetail),
	}}
	r.waits.questions = append(r.waits.questions, q)
	r.touch()
	r.mu.Unlock()
	defer r.withdraw(q)

	limit := r.Config.Policy.AskTimeout.Duration
	for {
		r.mu.Lock()
		attended, arrived := r.waits.attendants > 0, r.waits.arrived.wait()
		r.mu.Unlock()
		var expired <-chan time.Time
		if !attended {
			expired = time.After(limit)
		}
		select {
		case allowed := <-q.answer:
			return allowed, nil
		case <-expired:
			r.Log(fmt.Sprintf("%s: nobody was attached to answer within %s", q.Label, limit))
			return false, nil
		case <-arrived:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

func (r *Run) withdraw(q *question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waits.questions = slices.DeleteFunc(r.waits.questions, func(other *question) bool { return other == q })
	r.touch()
}

// Decide answers an open question, and reports whether there was one.
func (r *Run) Decide(answer api.Answer) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, q := range r.waits.questions {
		if q.Job == answer.Job && q.ID == answer.ID {
			q.answer <- answer.Allow
			r.waits.questions = slices.Delete(r.waits.questions, i, i+1)
			r.touch()
			return true
		}
	}
	return false
}
