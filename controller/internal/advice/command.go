// Package advice words the commands and the lines of config.toml that messages suggest,
// from a run's real computer, inputs and state, so that each works as it is printed.
// A command is spelled for a shell, and a client in a session puts a slash for "packetflow ".
package advice

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/internal/shellquote"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Anew is the command that takes the place of a resume, for a workflow's run that cannot have one. It is empty for any other.
func Anew(run *store.Run) string {
	if !run.Pruned && run.Status != api.Cancelled && !lacksFiles(run.Failure) {
		return ""
	}
	m := run.Manifest
	if run.Failure != nil && run.Failure.Kind == "budget" {
		m.TokenBudget = nextBudget(run)
	}
	switch {
	case lacksFiles(run.Failure), run.Pruned && m.FollowUp != nil: // what it would build on has gone
		return afresh(&m, driver(run))
	case m.FollowUp != nil:
		text := strings.Join(strings.Fields(m.FollowUp.Text), " ")
		return "packetflow workflows continue " + m.FollowUp.Run + " --job " + m.FollowUp.Job + " -- " + shellquote.Typed(text)
	}
	return start(&m, driver(run), "--reuse", m.Run)
}

// quotingKinds are the kinds of failure whose message is the output of a command, a model or a script.
var quotingKinds = []string{string(jobs.CodeExit), "verification", "baseline", "marked_failed"}

// lacksFiles reports whether the computer has said that files are gone which no resume makes again.
func lacksFiles(failure *store.Failure) bool {
	return failure != nil && !slices.Contains(quotingKinds, failure.Kind) && strings.Contains(failure.Message, ": "+jobs.AdviseNewRun)
}

// ReusingHere is the command that starts a handed-off run anew with its completed results, driven by this machine.
func ReusingHere(m *manifest.Manifest) string {
	return start(m, "--hand-off=false", "--reuse", m.Run)
}

// Afresh is the command that starts a run's workflow anew, and takes nothing from that run.
func Afresh(run *store.Run) string { return afresh(&run.Manifest, driver(run)) }

// afresh names the variables and the secrets, which --reuse would have taken from the earlier run.
func afresh(m *manifest.Manifest, flags ...string) string {
	for _, pair := range m.Env {
		name, value, _ := strings.Cut(pair, "=")
		flags = append(flags, "--env", name+"="+shellquote.Typed(value))
	}
	for _, name := range m.SecretNames() {
		flags = append(flags, "--secret", name)
	}
	return start(m, flags...)
}

// Offer ends a sentence with a command, if there is one. The command has a line of its own, since it may hold any quote.
func Offer(lead, command string) string {
	if command == "" {
		return ""
	}
	return ". " + lead + ":\n  " + command
}

// driver gives the flags that say who drives a run, where any are needed.
func driver(run *store.Run) string {
	m := &run.Manifest
	switch {
	case m.Handed && run.Handover != nil && len(run.Handover.Keys) > len(m.Secrets): // it was sent a provider's key too
		return "--hand-off --send-key"
	case m.Handed:
		return "--hand-off"
	case m.Settings != nil && m.Settings.Computers[m.Place.Computer.Name].HandOff:
		return "--hand-off=false"
	}
	return ""
}

// start is the command that runs a manifest's workflow. It is empty for a kind of run that no such command starts.
func start(m *manifest.Manifest, flags ...string) string {
	if kind := m.Definition.Kind; kind != spec.KindTOML && kind != spec.KindScript {
		return ""
	}
	words := slices.Concat([]string{"packetflow workflows run", shellquote.Typed(workflow(m))}, place(m), choices(m), flags, inputs(m))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// workflow is the name or path that finds a run's definition.
func workflow(m *manifest.Manifest) string {
	d := m.Definition
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(d.Path), path.Ext(d.Path)), ".workflow")
	switch d.Scope {
	case spec.ScopeBuiltin:
		return "builtin:" + m.Title
	case spec.ScopeUser:
		return "user:" + name
	case spec.ScopeRemoteProject:
		return name
	case spec.ScopeProject:
		// A session on another computer finds this checkout's workflows only by their paths.
		if m.Place.Computer.IsLocal() {
			return name
		}
	}
	return d.Path
}

// place gives the flags that say where a run works.
func place(m *manifest.Manifest) (flags []string) {
	p := m.Place
	if !p.Computer.IsLocal() {
		flags = append(flags, "--computer", shellquote.Typed(p.Computer.Name))
	}
	if p.RootRemembered || p.Computer.IsLocal() && p.ProjectRoot != "" && p.ProjectRoot != p.Project {
		flags = append(flags, "--root", shellquote.Typed(p.ProjectRoot))
	}
	if p.Synced {
		flags = append(flags, "--sync")
	}
	if p.SharedWorktree && !p.SharedByDefault {
		flags = append(flags, "--shared-worktree")
	}
	return flags
}

// choices gives the flags for the model and the limits, where they are not those of the settings.
func choices(m *manifest.Manifest) (flags []string) {
	if m.ModelFrom == "--model" {
		flags = append(flags, "--model", shellquote.Typed(m.Model.String()))
	}
	if m.Settings != nil && m.TokenBudget != m.Settings.Limits.TokenBudget {
		flags = append(flags, "--budget", strconv.FormatInt(m.TokenBudget, 10))
	}
	if m.MaxCost != nil {
		flags = append(flags, "--max-cost", strconv.FormatFloat(*m.MaxCost, 'f', -1, 64))
	}
	if m.MaxAgents > 0 {
		flags = append(flags, "--max-agents", strconv.Itoa(m.MaxAgents))
	}
	switch byDefault := m.Source().ClaudeCompatible(); {
	case m.NullOnError && !byDefault:
		flags = append(flags, "--on-agent-error", "null")
	case !m.NullOnError && byDefault:
		flags = append(flags, "--on-agent-error", "throw")
	}
	return flags
}

// inputs gives a run's inputs as key=value pairs, or as --args if pairs could not carry them exactly.
func inputs(m *manifest.Manifest) (pairs []string) {
	values := m.Inputs
	args, _ := json.Marshal(values) // strings always encode
	if len(m.Args) > 0 {
		args = m.Args
		values = stringsOf(args)
		if len(values) == 0 {
			return asArgs(args)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if shellquote.Typed(name) != name || name[0] == '-' || !survives(values[name]) {
			return asArgs(args)
		}
		pairs = append(pairs, name+"="+shellquote.Typed(values[name]))
	}
	return pairs
}

// stringsOf decodes an object whose values are all strings. It is nil for any other JSON.
func stringsOf(args json.RawMessage) map[string]string {
	var fields map[string]*string
	if json.Unmarshal(args, &fields) != nil {
		return nil
	}
	values := map[string]string{}
	for name, value := range fields {
		if value == nil {
			return nil
		}
		values[name] = *value
	}
	return values
}
