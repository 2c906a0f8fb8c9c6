package host

import (
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/mask"
	"github.com/packetflow/packetflow/jobs/route"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
)

// secrecy keeps a job's secrets out of all that it reports.
type secrecy struct {
	*mask.Masker

	mu sync.Mutex
	// draft is the reply being written, if one is.
	draft *mask.Stream
}

// maskProxyLogins adds the login of each proxy in the job's environment to what is masked.
// Commands need it, and `env` or a verbose download would print it. No command may have started yet.
func (j *job) maskProxyLogins() {
	var logins []string
	for _, name := range route.Variables() {
		if login := route.Login(name, j.vars[name]); len(login) >= jobs.ShortestSecret {
			logins = append(logins, name+"="+login)
		}
	}
	if len(logins) == 0 {
		return
	}
	j.secrets.mu.Lock()
	defer j.secrets.mu.Unlock()
	j.secrets.Masker = mask.New(append(logins, j.spec.Env.Secrets...))
}

// event masks an event that is about to be journalled.
func (s *secrecy) event(e jobs.Event) jobs.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Masker == nil {
		return e
	}
	switch e.Kind {
	case jobs.EventDraft:
		if s.draft == nil {
			s.draft = s.Stream()
		}
		e.Text = string(s.draft.Add([]byte(e.Text)))
		return e
	case jobs.EventMessage, jobs.EventNotice, jobs.EventCompaction:
		s.draft = nil // the message has what was held back
	}
	return s.Event(e)
}

// streams masks a command's output before anything can cut it. Call flush when the command has ended.
func (s *secrecy) streams(command *process.Command) (flush func()) {
	joined := command.Stdout == command.Stderr
	var flushStdout, flushStderr func()
	command.Stdout, flushStdout = s.Writer(command.Stdout)
	if joined {
		command.Stderr = command.Stdout
		return flushStdout
	}
	command.Stderr, flushStderr = s.Writer(command.Stderr)
	return func() {
		flushStdout()
		flushStderr()
	}
}

// withoutSecrets masks the job's result, and tells the user if the files that it has left hold a secret.
func (j *job) withoutSecrets(result jobs.Result) jobs.Result {
	if j.secrets.Masker != nil {
		j.searchChange(result.Change)
		j.searchOutputs(result.Outputs)
	}
	return j.secrets.Result(result)
}
