package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

// loginTime bounds each try at the login environment.
const loginTime = 10 * time.Second

// environment is what the daemon knows of its user's variables.
type environment struct {
	// login may be read once captured is closed.
	login    environ.Login
	captured chan struct{}
	// allotted are the variables of a Slurm allocation.
	allotted []string

	mu sync.Mutex
	// latest is the environment of the last request, and hidden is every name
	// that any request has hidden.
	latest environ.Vars
	hidden []string
}

func newEnvironment() *environment { return &environment{captured: make(chan struct{})} }

func (e *environment) capture(ctx context.Context, runner process.Runner) {
	defer close(e.captured)
	e.login = environ.Capture(ctx, runner, environ.Parse(os.Environ()), loginTime)
}

func (e *environment) awaitLogin(ctx context.Context) (environ.Login, error) {
	select {
	case <-e.captured:
		return e.login, nil
	case <-ctx.Done():
		return environ.Login{}, context.Cause(ctx)
	}
}

// resolve returns a request's variables, with the hidden ones still in them.
func (e *environment) resolve(ctx context.Context, env jobs.Env) (environ.Vars, error) {
	base := environ.Parse(env.Base)
	if len(env.Base) == 0 {
		login, err := e.awaitLogin(ctx)
		if err != nil {
			return nil, err
		}
		base = login.Vars
	}
	vars := environ.ForJobs(base, slices.Concat(e.allotted, env.Set))

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range env.Hide {
		if !slices.Contains(e.hidden, name) {
			e.hidden = append(e.hidden, name)
		}
	}
	e.latest = vars.Without(e.hidden)
	return vars, nil
}

// forGit is the environment of the daemon's own git commands, whose filters
// and credential helpers need the user's PATH.
func (e *environment) forGit() []string {
	e.mu.Lock()
	vars := e.latest
	e.mu.Unlock()
	if vars == nil {
		<-e.captured
		vars = environ.ForJobs(e.login.Vars, nil)
	}
	return vars.List()
}

// prepareEnv makes the job's variables, and the files that they name.
func (j *job) prepareEnv(ctx context.Context) (err error) {
	if j.vars, err = j.host.env.resolve(ctx, j.spec.Env); err != nil {
		return err
	}
	j.maskProxyLogins()
	if len(j.spec.Env.Base) == 0 {
		j.limits = j.host.env.login.Limits
	}
	if j.nice, err = niceness(j.vars); err != nil {
		return err
	}
	j.temp = placeTemp(j.journal.Claim.Temp, j.vars["TMPDIR"])
	j.makeTemp = sync.OnceValue(j.temp.make)
	// Many a model's job runs no command, and so never needs the folder.
	if j.spec.Driver != jobs.DriverModel || len(j.spec.Env.Files) > 0 {
		if err := j.makeTemp(); err != nil {
			return err
		}
	}
	temp := j.temp.dir()
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		j.vars[name] = temp
	}
	j.vars["TMPPREFIX"] = filepath.Join(temp, "zsh") // for its here-documents
	for i, file := range j.spec.Env.Files {
		path := filepath.Join(temp, fmt.Sprintf("input-%d", i+1))
		if err := os.WriteFile(path, []byte(file.Text), 0o600); err != nil {
			return fmt.Errorf("write the file for $%s: %w", file.Var, err)
		}
		j.vars[file.Var] = path
	}
	return nil
}

// fileNews tells a model where the job's files are, since its file tools expand no variable.
func (j *job) fileNews() (news []string) {
	for _, file := range j.spec.Env.Files {
		news = append(news, fmt.Sprintf("$%s is the file %s.", file.Var, j.vars[file.Var]))
	}
	return news
}

// niceness is how far a job's commands yield to the user's own programs, sshd
// and the agent.
func niceness(vars environ.Vars) (int, error) {
	const variable, usual = "PACKETFLOW_NICE", "10"
	nice, err := strconv.Atoi(cmp.Or(vars[variable], usual))
	if err != nil || nice < 0 || nice > sandbox.MaxNice {
		return 0, jobs.Errorf(jobs.CodeInvalid, "%s is %q on the computer: set it to a number from 0 to %d",
			variable, vars[variable], sandbox.MaxNice)
	}
	return nice, nil
}

// commandVars are the variables of a command that the job starts. The user's --env and secrets are added
// only here, so they change neither what the sandbox allows nor the agent's own git.
// A coding agent's program keeps what it sees in files of its own, and so gets no secret.
func (j *job) commandVars(forCodingAgent bool) environ.Vars {
	vars := j.vars.Without(j.spec.Env.Hide)
	vars.Add(j.spec.Env.Given)
	vars.Add(j.place.Env) // last, since it extends those
	if !forCodingAgent {
		vars.Add(j.spec.Env.Secrets)
	}
	if j.limitGPUs != nil {
		j.limitGPUs(vars)
	}
	return vars
}
