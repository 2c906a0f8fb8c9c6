package rpc

import (
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

// Update is a watched run with only the jobs and log lines that are new or changed.
type Update struct {
	api.Run
	// Whole says that they are all there is, and replace those sent before. Only then does it have the inputs and args.
	Whole bool `json:"whole,omitempty"`
}

// The controller's methods. Package client says what each one does.
var (
	Status   = Method[None, None, api.Controller]{"controller.status"}
	Shutdown = Method[None, None, api.Controller]{"controller.stop"}
	Doctor   = Method[string, None, api.Diagnosis]{"doctor"}
	Models   = Method[string, None, []api.Model]{"models.list"}

	Workflows = Method[string, []api.Workflow, []api.Workflow]{"workflows.list"}
	Validate  = Method[api.Lookup, None, api.Validation]{"workflows.validate"}
	Create    = Method[api.Create, None, api.Run]{"workflows.create"}

	Continue = Method[api.Continue, None, api.Run]{"runs.continue"}
	Start    = Method[api.Start, None, api.Run]{"runs.start"}
	Resume   = Method[api.Resume, None, api.Run]{"runs.resume"}
	Runs     = Method[api.ListRuns, None, []api.RunSummary]{"runs.list"}
	Show     = Method[api.RunRef, None, api.Run]{"runs.show"}
	HandOff  = Method[api.HandOff, None, api.Run]{"runs.hand-off"}
	Watch    = Method[api.RunRef, Update, None]{"runs.watch"}
	Stop     = Method[api.Stop, None, []api.Run]{"runs.stop"}
	Login    = Method[api.RunRef, None, None]{"runs.login"}

	Diff  = Method[api.Selection, []byte, api.Change]{"changes.diff"}
	Stat  = Method[api.Selection, None, api.DiffStat]{"changes.stat"}
	Apply = Method[api.Apply, None, api.Applied]{"changes.apply"}
	Prune = Method[api.PruneRuns, None, []jobs.Leftover]{"changes.prune"}
	Fetch = Method[api.Fetch, api.FetchProgress, api.Fetched]{"outputs.fetch"}

	Say           = Method[api.Say, None, api.Turn]{"conversations.say"}
	Conversations = Method[api.ListRuns, None, []api.Conversation]{"conversations.list"}
	Conversation  = Method[string, None, api.Conversation]{"conversations.open"}
	Fork          = Method[string, None, api.Conversation]{"conversations.fork"}
	Turn          = Method[api.Turn, None, api.Turn]{"conversations.turn"}

	Jobs    = Method[api.ListJobs, None, []api.Job]{"jobs.list"}
	Job     = Method[string, None, api.JobDetail]{"jobs.show"}
	Logs    = Method[api.Logs, []jobs.Event, api.Job]{"jobs.logs"}
	StopJob = Method[string, None, api.Job]{"jobs.stop"}
	Tell    = Method[api.Remark, None, api.Told]{"jobs.say"}
	Answer  = Method[api.Answer, None, None]{"jobs.answer"}

	AddComputer    = Method[api.Computer, None, api.Computer]{"computers.add"}
	EditComputer   = Method[api.EditComputer, None, api.EditedComputer]{"computers.edit"}
	Computers      = Method[None, None, []api.Computer]{"computers.list"}
	ComputerStatus = Method[string, None, api.ComputerStatus]{"computers.status"}
	RemoveComputer = Method[string, None, api.Computer]{"computers.remove"}
)
