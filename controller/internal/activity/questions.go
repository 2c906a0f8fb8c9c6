package activity

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs/awake"
)

// Questions are a run's open requests for permission.
type Questions struct {
	// Changed is fired when one is opened or closed.
	Changed *Signal

	mu   sync.Mutex
	open []*question
	// attendants counts the watchers who can answer, and attendance tells when one comes or goes.
	attendants int
	attendance Signal
}

type question struct {
	api.Question
	answer chan bool
}

// Open lists the questions, oldest first.
func (qs *Questions) Open() (open []api.Question) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, q := range qs.open {
		open = append(open, q.Question)
	}
	return open
}

// Attend says that a person can answer, until leave.
func (qs *Questions) Attend() (leave func()) {
	count := func(n int) {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		qs.attendants += n
		qs.attendance.Fire()
	}
	count(1)
	return func() { count(-1) }
}

// Attended reports whether a person can answer now.
func (qs *Questions) Attended() bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.attendants > 0
}

// Decide answers an open question, and reports whether there was one.
func (qs *Questions) Decide(answer api.Answer) bool {
	q := qs.take(answer.Job, answer.ID)
	if q != nil {
		q.answer <- answer.Allow
	}
	return q != nil
}

func (qs *Questions) take(job string, id uint64) *question {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	i := slices.IndexFunc(qs.open, func(q *question) bool { return q.Job == job && q.ID == id })
	if i < 0 {
		return nil
	}
	q := qs.open[i]
	qs.open = slices.Delete(qs.open, i, i+1)
	qs.Changed.Fire()
	return q
}

var (
	errUnanswered = errors.New("nobody was attached to answer")
	errAttendance = errors.New("a watcher came or went")
)

// ask waits for a person's answer. It fails with errUnanswered once nobody who
// could give one has been watching for patience, unless that is zero.
func (qs *Questions) ask(ctx context.Context, asked api.Question, patience time.Duration) (bool, error) {
	q := &question{Question: asked, answer: make(chan bool, 1)}
	qs.mu.Lock()
	qs.open = append(qs.open, q)
	qs.mu.Unlock()
	qs.Changed.Fire()
	defer qs.take(asked.Job, asked.ID)
	for {
		allowed, err := qs.await(ctx, q, patience)
		if !errors.Is(err, errAttendance) {
			return allowed, err
		}
	}
}

func (qs *Questions) await(ctx context.Context, q *question, patience time.Duration) (bool, error) {
	qs.mu.Lock()
	attended, attendance := qs.attendants > 0, qs.attendance.Next()
	qs.mu.Unlock()
	if !attended {
		limited, stop := awake.Limit{Time: patience, Cause: errUnanswered}.Start(ctx)
		defer stop()
		ctx = limited
	}
	select {
	case allowed := <-q.answer:
		return allowed, nil
	case <-attendance:
		return false, errAttendance
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}
