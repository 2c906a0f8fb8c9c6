package jobs

import "context"

// Host is a computer. The agent is one, and so is a link to an agent, whose
// calls wait for the link and are sent again after a cut until ctx ends.
// Every call is therefore safe to repeat.
type Host interface {
	Runner
	Inspector
	Repos
}

// Runner runs jobs.
type Runner interface {
	// Hello says who is answering.
	Hello(ctx context.Context) (Hello, error)
	// Follow starts the job unless its id is claimed already, and passes its
	// events to yield in order, until the result. Ending ctx only stops
	// following. It fails with CodeLost when the job's journal is gone.
	Follow(ctx context.Context, req Follow, yield func([]Event) error) error
	// Answer settles an open question; any other answer is ignored.
	Answer(ctx context.Context, job string, answer Answer) error
	// Cancel asks a job to end; its result confirms it. An id that is not
	// claimed yet is claimed as cancelled, so a late spawn starts nothing.
	Cancel(ctx context.Context, job string) error
	// Release acknowledges a stored result, so that the journal can go.
	Release(ctx context.Context, job string) error
}

// Hello identifies an agent.
type Hello struct {
	// Store identifies the folder of claims and journals. It changes only
	// when that folder is wiped.
	Store    string `json:"store"`
	Build    string `json:"build"`
	Platform string `json:"platform"` // such as linux/amd64
	Hostname string `json:"hostname"`
	PID      int    `json:"pid"`
}

// Follow names a job and the place in its journal to go on from.
type Follow struct {
	Job string `json:"job"`
	// Store is Hello.Store when the job's intent was recorded. With any other
	// store the job is lost, and is never run again.
	Store string `json:"store"`
	After uint64 `json:"after,omitempty"`
	// Spec is needed only while After is zero.
	Spec *Spec `json:"spec,omitempty"`
}

// Inspector reports on a computer and changes nothing.
type Inspector interface {
	// Inspect fails with CodeInvalid when Query.Root is no folder.
	Inspect(ctx context.Context, query Query) (Report, error)
	// Read returns a small file or lists a folder, or fails with CodeNotFound.
	Read(ctx context.Context, path string) (File, error)
}

// Query asks only for what the caller needs, since each part costs time.
type Query struct {
	// Root may start with ~/ or be relative to the home folder.
	Root string `json:"root,omitempty"`
	// Hidden makes edits that an index flag hides from git status count as dirty.
	Hidden bool `json:"hidden,omitempty"`
	// Env is the environment to look for programs and keys in.
	Env Env `json:"env,omitzero"`
	// Models are checked as a job would use them: an endpoint's key, or that
	// a CLI is installed and logged in.
	Models []ModelCheck `json:"models,omitempty"`
	// Programs are looked for on the PATH of jobs.
	Programs []string `json:"programs,omitempty"`
	// Ollama asks for the models of an installed Ollama.
	Ollama bool `json:"ollama,omitempty"`
	// Server asks what the server of a model that the computer calls itself tells of it.
	Server *Model `json:"server,omitempty"`
	// Health asks for the checks that doctor shows.
	Health bool `json:"health,omitempty"`
	// Logout asks for the one check of Health that says whether processes outlive a logout.
	Logout bool `json:"logout,omitempty"`
	// GPUs asks for the devices, and who has them.
	GPUs bool `json:"gpus,omitempty"`
}

// ModelCheck is a model and the driver that would run it.
type ModelCheck struct {
	Driver Driver `json:"driver"`
	Model  Model  `json:"model"`
}

// Report answers a Query.
type Report struct {
	// Root is absolute. Repo is nil outside a git repository.
	Root string `json:"root,omitempty"`
	Repo *Repo  `json:"repo,omitempty"`
	// Models has an entry for each one asked: nil if it is ready.
	Models []*Error `json:"models,omitempty"`
	Ollama *Ollama  `json:"ollama,omitempty"`
	Health []Check  `json:"health,omitempty"`
	// ServerFault is set if the Server's context is too short to work in.
	Server      ModelServer `json:"server,omitzero"`
	ServerFault *Error      `json:"server_fault,omitempty"`
	// Missing are those of the Programs that were not found.
	Missing []string `json:"missing,omitempty"`
	Lacks   Lacks    `json:"lacks,omitzero"`
	GPUs    *GPUs    `json:"gpus,omitempty"`
}

// Lacks is what a computer cannot do, and is part of every Report. Each field
// gives the cause, or is empty if nothing is amiss.
type Lacks struct {
	// Sandbox is why commands cannot be confined.
	Sandbox string `json:"sandbox,omitempty"`
	// Moves is why confined commands cannot move a file between folders.
	Moves string `json:"moves,omitempty"`
	// Login is why jobs may not get what the user's rc files set.
	Login string `json:"login,omitempty"`
	// Git is why no git can be used: it is missing, broken or too old.
	Git string `json:"git,omitempty"`
	// Repo is why git cannot read the repository that holds the root.
	Repo string `json:"repo,omitempty"`
}

// Ollama is a running Ollama server.
type Ollama struct {
	BaseURL string   `json:"base_url"`
	Models  []string `json:"models"`
}

// Level grades a Check.
type Level string

// The levels.
const (
	LevelOK   Level = "ok"
	LevelWarn Level = "warn"
	LevelFail Level = "fail"
)

// Check is one line of doctor's report. Advice says what to do about it.
type Check struct {
	Name   string `json:"name"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Advice string `json:"advice,omitempty"`
}

// File is a file's content, or the names in a folder.
type File struct {
	Dir   bool     `json:"dir,omitempty"`
	Names []string `json:"names,omitempty"`
	Data  []byte   `json:"data,omitempty"`
}
