package session

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/cli"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// lines is a session that reads its input line by line. One goroutine does all
// of it, apart from watching runs, so their news never splits a command's output.
type lines struct {
	talk
	app cli.App
	ctx context.Context
	// news takes what the watchers of runs have to say. What a run needs of the user
	// goes to asides, which are also told during a turn, since that may wait for the run.
	news   chan func()
	asides chan string
	// running has what ends the watch of each run.
	running map[string]context.CancelFunc
	// code is that of the first line or run that failed.
	code int
	quit bool
}

func runLines(ctx context.Context, app cli.App, opening cli.Opening, in io.Reader) (int, error) {
	if app.Client.Session != "" {
		if _, err := registered(ctx, app.Client); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &lines{app: app, ctx: ctx, news: make(chan func()), asides: make(chan string), running: map[string]context.CancelFunc{}}
	l.app.Session = l
	l.UseModel(opening.Model)
	l.Switch(opening.Conversation)

	input := bufio.NewScanner(in)
	input.Buffer(nil, api.MaxSaid+2)
	read := 0
	for ; !l.quit && l.scan(input); read++ {
		switch line := slashed(l.app, strings.TrimPrefix(input.Text(), "\uFEFF")); {
		case isCommand(line):
			l.fail(execute(ctx, l.app, line))
		case strings.TrimSpace(line) != "":
			l.converse(line)
		}
	}
	switch {
	case ctx.Err() != nil:
	case errors.Is(input.Err(), bufio.ErrTooLong):
		return 0, jobs.Errorf(jobs.CodeInvalid, "line %d of the input is over the limit of %d KiB", read+1, api.MaxSaid>>10)
	case input.Err() != nil:
		return 0, fmt.Errorf("read the input: %w", input.Err())
	case read == 0 && app.Client.Prompt == nil && app.Client.Session+opening.Conversation.ID == "":
		// Whoever runs the bare command with no input is asking what it does.
		return app.Execute(ctx, []string{"--help"}), nil
	}
	l.await(ctx, func() bool { return l.quit || len(l.running) == 0 })
	if len(l.running) > 0 {
		going, _ := stillGoing(ctx, app) // the user is leaving either way
		app.Err.Print(leftRuns(app.Err.Style(), going, false, time.Now()))
	}
	return l.code, context.Cause(ctx)
}

// scan reads a line, and tells the news meanwhile. Nothing is read between
// calls, so a terminal is free to answer a command's questions.
func (l *lines) scan(input *bufio.Scanner) (ok bool) {
	if l.app.Client.Prompt != nil {
		l.app.Err.Print("> ")
	}
	done := false
	go func() {
		more := input.Scan()
		l.tell(func() { ok, done = more, true })
	}()
	l.await(l.ctx, func() bool { return done })
	return ok
}

func (l *lines) tell(news func()) {
	select {
	case l.news <- news:
	case <-l.ctx.Done():
	}
}

func (l *lines) aside(ctx context.Context, text string) {
	select {
	case l.asides <- text:
	case <-ctx.Done():
	}
}

// tellAsides prints those that come until ctx ends.
func (l *lines) tellAsides(ctx context.Context) {
	for {
		select {
		case text := <-l.asides:
			l.app.Err.Print(text)
		case <-ctx.Done():
			return
		}
	}
}

func (l *lines) await(ctx context.Context, done func() bool) {
	for !done() {
		select {
		case news := <-l.news:
			news()
		case text := <-l.asides:
			l.app.Err.Print(text)
		case <-ctx.Done():
			return
		}
	}
}

func (l *lines) fail(code int) { l.code = cmp.Or(l.code, code) }

func (l *lines) Quit() { l.quit = true }

func (l *lines) Switch(conversation api.Conversation) {
	l.moveTo(conversation.ID)
	if conversation.ID != "" {
		l.app.Err.Print(reopened(l.app.Err.Style(), conversation))
	}
}

func (l *lines) Attach(ctx context.Context, run api.Run) error {
	l.Background(run)
	l.await(ctx, func() bool { return l.running[run.ID] == nil })
	return context.Cause(ctx)
}

func (l *lines) Background(run api.Run) {
	if l.running[run.ID] == nil {
		l.watch(run.ID)
	}
}

// watch takes the place of any earlier watch of the run. An end that has not been
// told yet is thus dropped if the agent resumes the run.
func (l *lines) watch(id string) {
	if stop := l.running[id]; stop != nil {
		stop()
	}
	ctx, stop := context.WithCancel(l.ctx)
	l.running[id] = stop
	unattended := l.app.Client
	unattended.Prompt = nil
	go func() {
		var told string
		var confirmation confirmation
		run, err := unattended.Watch(ctx, api.RunRef{Run: id}, func(run api.Run) {
			s := l.app.Err.Style()
			if confirmation.came(run) {
				l.aside(ctx, confirmed(s, run))
			}
			need := l.app.Worded(needs(s, run))
			if need != "" && !present.AwaitsKey(run.RunSummary) {
				need += "  To answer, use `packetflow workflows attach " + id + "` in a terminal.\n"
			}
			if need != told {
				l.aside(ctx, need)
			}
			told = need
		})
		l.tell(func() {
			if ctx.Err() != nil {
				return
			}
			stop()
			delete(l.running, id)
			if err != nil {
				l.fail(l.app.Refuse(nil, err))
			} else {
				l.conclude(run)
			}
		})
	}()
}

func (l *lines) conclude(run api.Run) {
	s := l.app.Err.Style()
	l.app.Err.Print(s.Outcome(run) + l.app.NextSteps(s, run))
	if text, _ := present.ResultText(run); text != "" {
		l.app.Out.Print(strings.TrimRight(present.Clean(text), "\n") + "\n")
	}
	// Whoever stopped a run meant to.
	if run.Status != api.Cancelled {
		l.fail(cli.RunCode(run))
	}
}

// converse sends a message, and prints the answer once it is whole.
func (l *lines) converse(text string) {
	turn, err := l.say(l.ctx, l.app.Client, text)
	if err == nil {
		turn, err = l.follow(turn)
	}
	switch {
	case l.ctx.Err() != nil:
		ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), 5*time.Second)
		defer cancel()
		if id := l.Conversation(); id != "" {
			_ = l.app.Client.Interrupt(ctx, id) // the user is leaving either way
		}
	case err != nil:
		l.fail(l.app.Refuse(nil, err))
	case turn.Status != jobs.Completed:
		if turn.Answer != "" { // its last words, such as a closing report
			l.app.Err.Print(present.Indent(present.Clean(turn.Answer), ""))
		}
		l.fail(l.app.Refuse(nil, failureOf(turn)))
	default:
		l.app.Out.Print(strings.TrimRight(present.Clean(turn.Answer), "\n") + "\n")
	}
}

func (l *lines) follow(turn api.Turn) (api.Turn, error) {
	var answering sync.WaitGroup
	defer answering.Wait()
	var oneAtATime sync.Mutex
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	answering.Go(func() { l.tellAsides(ctx) })
	s, asked := l.app.Err.Style(), map[uint64]bool{}
	return l.app.Client.Follow(ctx, turn, func(update api.TurnUpdate) {
		for _, e := range update.Events {
			if e.Compaction != nil {
				l.app.Err.Print(s.Warn("≡ The conversation so far has been summarised.") + "\n")
			}
			if e.Message != nil {
				for _, call := range e.Message.Calls {
					l.app.Err.Print(s.Accent("→ ") + s.Call(call) + "\n")
				}
			}
		}
		for _, run := range update.Launched {
			l.watch(run)
		}
		for _, question := range update.Questions {
			if !asked[question.ID] {
				asked[question.ID] = true
				answering.Go(func() {
					oneAtATime.Lock()
					defer oneAtATime.Unlock()
					// It fails only for a question that is no longer open.
					_ = l.app.Client.Answer(ctx, api.Answer{Job: question.Job, ID: question.ID, Allow: l.allows(ctx, question)})
				})
			}
		}
	})
}

// allows never takes a line of piped input for a yes.
func (l *lines) allows(ctx context.Context, question api.Question) bool {
	request := present.Request("The agent", question)
	if l.app.Client.Prompt == nil {
		l.app.Err.Print(request + "Denied, since there is no terminal to ask.\n")
		return false
	}
	answer, _ := l.app.Client.Prompt(ctx, api.Prompt{Text: request + "Allow it? [y/N]"})
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
