package store

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// toFormat2 splits each run's one record into its manifest, state, steps and log.
func toFormat2(tx *bolt.Tx) error {
	if err := createBuckets(tx, bucketManifests, bucketSteps, bucketLog, bucketReusable, bucketNotices); err != nil {
		return err
	}
	b := Batch{changes: []change{{bucket: bucketMeta, key: keyID, value: []byte(strings.ToLower(rand.Text()))}}}
	err := tx.Bucket(bucketRuns).ForEach(func(id, value []byte) error {
		if tx.Bucket(bucketManifests).Get(id) != nil {
			return nil
		}
		var old runOfFormat1
		if err := json.Unmarshal(value, &old); err != nil {
			return fmt.Errorf("run %s: %w", id, err)
		}
		old.addTo(&b)
		return b.err
	})
	if err != nil {
		return err
	}
	return apply(tx, b.changes)
}

// runOfFormat1 is a run as the first release stored it. Run has the fields that kept their names.
type runOfFormat1 struct {
	Run
	Stats struct {
		Stats
		Tools struct {
			ByName map[string]int `json:"by_name"`
		} `json:"tools"`
		Requests int64      `json:"model_requests"`
		Tokens   jobs.Usage `json:"tokens"`
		Budget   struct {
			Spent int64 `json:"spent"`
		} `json:"budget"`
	} `json:"stats"`
	Steps []Step `json:"steps"`
	Log   []Line `json:"log"`

	Target          placement.Computer  `json:"target"`
	RemoteSession   bool                `json:"remote_session"`
	Root            string              `json:"root"`
	Commit          string              `json:"commit"`
	ProjectRoot     string              `json:"project_root"`
	Synced          bool                `json:"synced"`
	Prepared        bool                `json:"prepared"`
	SharedWorktree  bool                `json:"shared_worktree"`
	SharedByDefault bool                `json:"shared_by_default"`
	Source          manifest.Definition `json:"source"`
	Definition      []byte              `json:"definition"`
	Inputs          map[string]string   `json:"inputs"`
	Args            json.RawMessage     `json:"args"`
	NullOnError     bool                `json:"null_on_error"`
	Turns           []manifest.Turn     `json:"turns"`
	Prompt          string              `json:"prompt"`
	BaseURLs        config.Env          `json:"base_urls"`
	Choice          config.Choice       `json:"choice"`
	ModelFrom       string              `json:"model_from"`
	TokenBudget     int64               `json:"token_budget"`
	Reuse           string              `json:"reuse"`
	Warnings        []string            `json:"warnings"`
}

func (old *runOfFormat1) addTo(b *Batch) {
	run := old.Run
	run.Stats = old.Stats.Stats
	run.Stats.Tools, run.Stats.Spent = old.Stats.Tools.ByName, old.Stats.Budget.Spent
	run.Stats.Usage = old.Stats.Tokens
	run.Stats.Usage.Requests = old.Stats.Requests
	planned := old.manifest()
	run.About = planned.About()
	b.Run(&run)
	b.Manifest(planned)
	if run.Status == api.Running && !run.StopRequested {
		return // its steps and log are out of date, and its replay gives them again
	}
	for i, step := range old.Steps {
		b.Step(run.ID, i, step)
	}
	for _, line := range old.Log {
		put(b, bucketLog, numbered(run.ID, line.Seq), line)
	}
}

// manifest lacks the settings, since a migration sees no configuration.
func (old *runOfFormat1) manifest() *manifest.Manifest {
	old.Source.Data = old.Definition
	return &manifest.Manifest{
		Version: 1, Replay: manifest.ReplaySpec,
		Run: old.ID, Title: old.Workflow, TaskType: old.TaskType, Parent: old.Parent,
		Place: manifest.Place{
			Computer: old.Target, Project: old.Project, RemoteSession: old.RemoteSession,
			Root: old.Root, Commit: old.Commit, ProjectRoot: old.ProjectRoot, Synced: old.Synced, Prepared: old.Prepared,
			SharedWorktree: old.SharedWorktree, SharedByDefault: old.SharedByDefault, Reserved: old.IsWorkflow(),
		},
		Definition: old.Source, Inputs: old.Inputs, Args: old.Args, NullOnError: old.NullOnError,
		Turns: old.Turns, Prompt: old.Prompt,
		BaseURLs: old.BaseURLs, Model: old.Choice, ModelFrom: old.ModelFrom,
		TokenBudget: old.TokenBudget, Reuse: old.Reuse, Warnings: old.Warnings,
	}
}
