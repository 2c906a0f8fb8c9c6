package host

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// job is one running job. It is the task.Task that its driver sees.
type job struct {
	host    *Host
	journal *journal.Journal
	// life ends with cancel, and outlasts the time limit.
	life    context.Context
	cancel  context.CancelCauseFunc
	clock   clock
	inbox   task.Inbox
	secrets secrecy
	// away counts the nanoseconds of Result.Away.
	away atomic.Int64

	// These are fixed before the driver starts.
	spec                   jobs.Spec
	place                  task.Place
	outputs                task.Outputs
	vars                   environ.Vars
	temp                   tempFolder
	makeTemp               func() error
	nice                   int
	gpus                   []string
	limits                 *process.Limits
	policy, readOnlyPolicy func() sandbox.Policy

	// limitGPUs has the last word on a command's variables. It is nil for a job that asks for no GPU.
	limitGPUs func(environ.Vars)

	network, unconfined standingPermit
	commands            commandGroup
	// entered is set when the driver starts, and lets a shell in.
	entered atomic.Bool

	mu   sync.Mutex
	open map[uint64]chan jobs.Answer
}

func (j *job) Spec() jobs.Spec           { return j.spec }
func (j *job) Place() task.Place         { return j.place }
func (j *job) Getenv(name string) string { return j.vars[name] }
func (j *job) Confined() bool            { return j.host.whyUnconfined(j.vars) == nil }

func (j *job) TempDir() string {
	_ = j.makeTemp() // whatever uses the folder fails in turn
	return j.temp.dir()
}

func (j *job) Emit(event jobs.Event) { _, _ = j.record(event) }

func (j *job) record(event jobs.Event) (seq uint64, err error) {
	if seq, err = j.journal.Append(j.secrets.event(event)); err != nil {
		j.cancel(jobs.AsError(err))
	}
	return seq, err
}

func (j *job) notice(text string) { j.Emit(jobs.Event{Kind: jobs.EventNotice, Text: text}) }

func (j *job) Ask(ctx context.Context, question jobs.Question) (answer jobs.Answer, _ error) {
	question.Left = j.clock.pause()
	asked := time.Now()
	defer func() {
		j.clock.resume(answer.Took)
		if question.Kind == jobs.AskModel && answer.Question != 0 {
			j.away.Add(int64(max(time.Since(asked)-answer.Took, 0)))
		}
	}()

	// The lock keeps a quick answer from arriving before its question is open.
	reply := make(chan jobs.Answer, 1)
	j.mu.Lock()
	seq, err := j.record(jobs.Event{Kind: jobs.EventQuestion, Question: &question})
	if err == nil {
		j.open[seq] = reply
	}
	j.mu.Unlock()
	if err != nil {
		return jobs.Answer{}, err
	}

	select {
	case answer := <-reply:
		if answer.Error != nil {
			return answer, answer.Error
		}
		return answer, nil
	case <-ctx.Done():
		j.answer(jobs.Answer{Question: seq})
		return jobs.Answer{}, context.Cause(ctx)
	}
}

// answer closes a question, if it is open.
func (j *job) answer(answer jobs.Answer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if reply, ok := j.open[answer.Question]; ok {
		delete(j.open, answer.Question)
		j.Emit(jobs.Event{Kind: jobs.EventAnswered, Answered: answer.Question})
		reply <- answer
	}
}
