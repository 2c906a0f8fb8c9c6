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

// request opens a stream. Most functions here pass parameters as any and replies as JSON:
// a generic one is compiled once for each type, which would make the agent larger.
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
// session; its error ends the call. The Host is also a jobs.Reserver, Salvager,
// Combiner, Steerer, Sheller, OutputSource and Deputies.
func NewClient(next func(context.Context) (*Session, error)) jobs.Host {
	return &client{session: next}
}

// persist repeats try until it ends in something other than a cut.
func (c *client) persist(ctx context.Context, try func(*Session) error) error {
	for {
		s, err := c.session(ctx)
		if err != nil {
			return err
		}
		if err := try(s); !errors.Is(err, errCut) {
			return err
		}
	}
}

// ask makes a call that is sent again after a cut, and returns the JSON of its reply.
func (c *client) ask(ctx context.Context, name method, params any) (reply []byte, err error) {
	err = c.persist(ctx, func(s *Session) (err error) {
		reply, err = s.exchange(ctx, name, params, plainReply)
		return err
	})
	return reply, err
}

func call[Reply any](ctx context.Context, c *client, name method, params any) (Reply, error) {
	return decodeReply[Reply](c.ask(ctx, name, params))
}

func (c *client) Hello(ctx context.Context) (jobs.Hello, error) {
	s, err := c.session(ctx)
	if err != nil {
		return jobs.Hello{}, err
	}
	return s.agent, nil
}

func (c *client) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	each := func(f frame) error {
		events, err := decode[[]jobs.Event](f.payload)
		if err != nil {
			return err
		}
		for _, e := range events {
			if e.Seq <= req.After || e.Seq-e.Skipped != req.After+1 {
				return fmt.Errorf("protocol error: job %s sent event %d after %d", req.Job, e.Seq, req.After)
			}
			req.After = e.Seq
			req.Spec = nil // the job has been spawned, so a repeat only follows
		}
		return yield(events)
	}
	return c.persist(ctx, func(s *Session) error {
		_, err := s.exchange(ctx, methodFollow, req, func(stream io.ReadWriter) ([]byte, error) { return readSeries(stream, each) })
		return err
	})
}

func (c *client) Answer(ctx context.Context, job string, answer jobs.Answer) error {
	_, err := c.ask(ctx, methodAnswer, answerParams{Job: job, Answer: answer})
	return err
}

func (c *client) Cancel(ctx context.Context, job string) error {
	_, err := c.ask(ctx, methodCancel, job)
	return err
}

func (c *client) Release(ctx context.Context, job string) error {
	_, err := c.ask(ctx, methodRelease, job)
	return err
}

func (c *client) Inspect(ctx context.Context, query jobs.Query) (jobs.Report, error) {
	return call[jobs.Report](ctx, c, methodInspect, query)
}

func (c *client) Read(ctx context.Context, path string) (jobs.File, error) {
	return call[jobs.File](ctx, c, methodRead, path)
}
