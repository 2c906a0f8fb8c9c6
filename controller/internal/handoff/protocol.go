// Package handoff is the protocol between a laptop's controller and a deputy, which is the controller on a
// computer that drives the runs handed off to it. It is also the laptop's end of that protocol. Each call is one
// stream of the link, and can be repeated. No call carries the user's environment.
package handoff

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Version rises only when an older deputy could no longer drive a run as it is
// sent. Fields are only added, and Check and Replace work across versions.
const Version = 1

// The deputy's methods.
var (
	CheckMethod      = rpc.Named[Check, rpc.None, Checked]("deputy.check")
	ReplaceMethod    = rpc.Named[Caller, rpc.None, rpc.None]("deputy.replace")
	FollowMethod     = rpc.Named[Follow, Update, rpc.None]("deputy.follow")
	ListMethod       = rpc.Named[rpc.None, rpc.None, Listing]("deputy.list")
	TaskMethod       = rpc.Named[string, rpc.None, store.Task]("deputy.task")
	TranscriptMethod = rpc.Named[api.Logs, []jobs.Event, api.Job]("deputy.transcript")
	AnswerMethod     = rpc.Named[api.Answer, rpc.None, bool]("deputy.answer")
	StopJobMethod    = rpc.Named[JobRef, rpc.None, rpc.None]("deputy.stop-job")
	PruneMethod      = rpc.Named[Prune, rpc.None, []jobs.Leftover]("deputy.prune")
)

// Caller is a laptop, and the deputy that it would install.
type Caller struct {
	// Laptop is the ID of its store.
	Laptop string `json:"laptop"`
	// Build and Stamp order deputies as they do controllers. Stamp.ID is the deputy's build.
	Build int64     `json:"build"`
	Stamp api.Stamp `json:"stamp"`
}

// Check asks whether the deputy could see a run through with the laptop gone. It
// fails with jobs.CodeNoKey or jobs.CodeInvalid if not. On Slurm it also asks for the allocation.
type Check struct {
	Caller
	// Machine is what the function Machine gives on the laptop.
	Machine  string            `json:"machine"`
	Manifest manifest.Manifest `json:"manifest"`
	// Keys are those that will be sent. They are only tried, and not kept.
	Keys config.Env `json:"keys,omitempty"`
}

// Checked is the deputy's answer.
type Checked struct {
	Version int `json:"version"`
	// Deputy is the ID of its store.
	Deputy string `json:"deputy"`
	// Outdated says that the caller should replace it first. Nothing was checked then.
	Outdated bool `json:"outdated,omitempty"`
	// Pinned says that the deputy is older than the caller's, but stays: it holds a key that only another laptop
	// could send again.
	Pinned bool `json:"pinned,omitempty"`
	// Elsewhere says that it is on another machine than the laptop.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// Follow brings the deputy all that a laptop has for a run, and streams the run
// until it has ended. It fails with jobs.CodeLost if the deputy has no such run.
type Follow struct {
	Laptop string `json:"laptop"`
	// Deputy is the ID of the store that has the run, or is to have it.
	Deputy string `json:"deputy"`
	Run    string `json:"run"`
	// Parcel is the run itself, and is set until the deputy has confirmed it. One that the deputy has already is
	// ignored.
	Parcel *Parcel    `json:"parcel,omitempty"`
	Keys   config.Env `json:"keys,omitempty"`
	// Stop cancels the run. With Abandon the run ends without waiting for its jobs.
	Stop    bool `json:"stop,omitempty"`
	Abandon bool `json:"abandon,omitempty"`
	// Attended says that a person can answer questions while this call lasts.
	Attended bool `json:"attended,omitempty"`
	// Seen is what the laptop has already, and Once ends the call after one update.
	Seen snapshot.Cursor `json:"seen,omitzero"`
	Once bool            `json:"once,omitempty"`
}

// Parcel is a run packed for its deputy: all that the laptop has stored of it, so that the deputy can go on from
// there. A resume is sent as a parcel too, with a higher Run.Epoch.
type Parcel struct {
	Run      store.Run         `json:"run"`
	Manifest manifest.Manifest `json:"manifest"`
	Steps    []store.Step      `json:"steps,omitempty"`
	Log      []store.Line      `json:"log,omitempty"`
	// Known says that the deputy drove the run before this resume. It has the fields below then, and they are left
	// out.
	Known       bool               `json:"known,omitempty"`
	Jobs        []store.Job        `json:"jobs,omitempty"`
	Transcripts []store.Transcript `json:"transcripts,omitempty"`
	Reusable    store.Reusable     `json:"reusable,omitzero"`
}

// Update is a run with only the jobs and log lines that are new or changed.
type Update struct {
	Run store.Run `json:"run"`
	// Manifest comes with a whole update and with the last, less what only the deputy needs.
	Manifest *manifest.Manifest `json:"manifest,omitempty"`
	Steps    []store.Step       `json:"steps,omitempty"`
	Log      []store.Line       `json:"log,omitempty"`
	Jobs     []store.Job        `json:"jobs,omitempty"`
	// Whole says that Log and Jobs are all there is.
	Whole  bool            `json:"whole,omitempty"`
	Cursor snapshot.Cursor `json:"cursor"`

	Holdup    snapshot.Holdup `json:"holdup,omitzero"`
	Questions []api.Question  `json:"questions,omitempty"`
	// Lacks names the key variables that the run needs, and the deputy does not have.
	Lacks []string `json:"lacks,omitempty"`
}

// Listing is a deputy and its runs: all that are not over, and the newest of the rest.
type Listing struct {
	api.Deputy
	// ID is that of its store.
	ID string `json:"id"`
	// Runs have only their record, and a manifest without its definition's text.
	Runs []Update `json:"runs,omitempty"`
}

// JobRef names a job of a run.
type JobRef struct {
	Run string `json:"run"`
	Job string `json:"job"`
}

// Prune is a prune that also spares the deputy's runs, and marks those that it removes.
type Prune struct {
	jobs.Prune
	Computer placement.Computer `json:"computer"`
}

// Machine is the same for two processes that share a loopback interface, and differs otherwise.
func Machine() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	network, _ := os.Readlink("/proc/self/ns/net")
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, host, boot, network)))
}
