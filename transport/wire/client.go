package wire

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/packetflow/packetflow/jobs"
)

type method string

const (
	methodHello   method = "hello"
	methodFollow  method = "follow"
	methodAnswer  method = "answer"
	methodCancel  method = "cancel"
	methodRelease method = "release"
	methodInspect method = "inspect"
	methodRead    method = "read"
)

type request[Params any] struct {
	Method method `json:"method"`
	Params Params `json:"params"`
}

type answerParams struct {
	Job    string      `json:"job"`
	Answer jobs.Answer `json:"answer"`
}

type nothing struct{}

type client struct {
	session func(context.Context) (*Session, error)
}

// NewClient returns a Host that makes each call on the session that next
// returns, and again on the next one if that is cut. next waits for a live
// session; its error ends the call. The Host is also a jobs.Reserver, a jobs.Salvager,
// a jobs.Combiner, a jobs.Steerer and a jobs.Deputies.
func NewClient(next func(context.Context) (*Session, error)) jobs.Host {
	return &client{session: next}
}

// persist repeats try until it ends in something other than a cut.
func persist[Reply any](ctx context.Context, c *client, try func(*Session) (Reply, error)) (Reply, error) {
	for {
		s, err := c.session(ctx)
		if err != nil {
			var none Reply
			return none, err
		}
		if reply, err := try(s); !errors.Is(err, errCut) {
			return reply, err
		}
	}
}

func call[Reply, Params any](ctx context.Context, c *client, name method, params Params) (Reply, error) {
	return persist(ctx, c, func(s *Session) (Reply, error) {
		return exchange(ctx, s, name, params, plainReply[Reply])
	})
}

func (c *client) Hello(ctx context.Context) (jobs.Hello, error) {
	return persist(ctx, c, func(s *Session) (jobs.Hello, error) { return s.agent, nil })
}

func (c *client) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	each := func(f frame) error {
		events, err := decode[[]jobs.Event](f.payload)
		if err != nil {
			return err
		}
		for _, e := range events {
			if e.Seq != req.After+1 {
				return fmt.Errorf("protocol error: job %s sent event %d after %d", req.Job, e.Seq, req.After)
			}
			req.After, req.Spec = e.Seq, nil
		}
		return yield(events)
	}
	_, err := persist(ctx, c, func(s *Session) (nothing, error) {
		return exchange(ctx, s, methodFollow, req, func(stream io.ReadWriter) (nothing, error) {
			return readSeries[nothing](stream, each)
		})
	})
	return err
}

func (c *client) Answer(ctx context.Context, job string, answer jobs.Answer) error {
	_, err := call[nothing](ctx, c, methodAnswer, answerParams{Job: job, Answer: answer})
	return err
}

func (c *client) Cancel(ctx context.Context, job string) error {
	_, err := call[nothing](ctx, c, methodCancel, job)
	return err
}

func (c *client) Release(ctx context.Context, job string) error {
	_, err := call[nothing](ctx, c, methodRelease, job)
	return err
}

func (c *client) Inspect(ctx context.Context, query jobs.Query) (jobs.Report, error) {
	return call[jobs.Report](ctx, c, methodInspect, query)
}

func (c *client) Read(ctx context.Context, path string) (jobs.File, error) {
	return call[jobs.File](ctx, c, methodRead, path)
}
