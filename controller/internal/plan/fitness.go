package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/controller/internal/tomlflow"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// checkFitness refuses a run that is sure to fail for something that the
// computer lacks, before any model is paid.
func (d *draft) checkFitness(found site.Survey) error {
	place, lacks := d.m.Place, found.There.Lacks
	syncs := place.Synced && !place.Prepared || d.resync
	needsWorktrees := place.SharedWorktree || d.outline.Writes()
	switch {
	case syncs && found.NoGitHere != "":
		return jobs.Errorf(jobs.CodeInvalid, "a sync needs git on this machine: %s", found.NoGitHere)
	case syncs && lacks.Git != "":
		return jobs.Errorf(jobs.CodeInvalid, "a sync needs git on %s: %s", place.Computer.Name, lacks.Git)
	case needsWorktrees && !syncs && cmp.Or(lacks.Git, lacks.Repo) != "":
		return jobs.Errorf(jobs.CodeInvalid, "write jobs need git on %s: %s", place.Computer.Name, cmp.Or(lacks.Git, lacks.Repo))
	}
	for _, ref := range d.outline.Models {
		obstacle := d.obstacle(ref, lacks)
		if obstacle != "" && d.mustRun(ref) {
			return jobs.Errorf(jobs.CodeInvalid, "%s", obstacle)
		}
	}
	return nil
}

// mustRun reports whether a run should be refused if this step or verifier cannot run. It should if it would fail
// there for certain, after a model had been paid.
func (d *draft) mustRun(ref tomlflow.ModelRef) bool {
	return !ref.Optional && !d.outline.OnlyCommands()
}

// shortcomings are the warnings of a run that checkFitness lets start.
func (d *draft) shortcomings(found site.Survey) (warnings []string) {
	computer, lacks := d.m.Place.Computer.Name, found.There.Lacks
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if lacks.Login != "" {
		warn("jobs on %s may lack what your rc files set: make them finish without a terminal (%s)", computer, lacks.Login)
	}
	for _, ref := range d.outline.Models {
		obstacle := d.obstacle(ref, lacks)
		if obstacle != "" {
			warn("%s", obstacle)
			break // the others have the same cure, or show once this is cured
		}
	}
	usesModels := d.outline.Steps == nil || !d.outline.OnlyCommands()
	if usesModels && d.barsCommands(lacks) {
		warn("agents can run no command on %s, since %s", computer, d.noSandbox(lacks))
	}
	if usesModels && lacks.Git != "" && lacks.Repo == "" {
		warn("write jobs cannot run on %s: %s", computer, lacks.Git)
	}
	if d.outline.Writes() && found.NoGitHere != "" {
		warn("`workflows apply` will need git on this machine: %s", found.NoGitHere)
	}
	isCheck := func(ref tomlflow.ModelRef) bool { return ref.Verifies && ref.Provider == string(jobs.DriverShell) }
	if !usesModels || !slices.ContainsFunc(d.outline.Models, isCheck) {
		return warnings
	}
	for _, program := range found.There.Missing {
		warn("the project is built with %s, which is not on the PATH of jobs on %s, so its checks may fail", program, computer)
	}
	if lacks.Moves != "" {
		warn("checks may fail on %s: %s", computer, lacks.Moves)
	}
	return warnings
}

// obstacle says why the agent would refuse a step's or a verifier's jobs, or is empty.
func (d *draft) obstacle(ref tomlflow.ModelRef, lacks jobs.Lacks) string {
	choice, err := d.m.Settings.Step(ref.Provider, ref.Model, d.m.Model)
	if err != nil || choice.Driver == jobs.DriverModel { // settleModels reports the error
		return ""
	}
	isShell := choice.Driver == jobs.DriverShell
	// A built-in's own commands only look, and so need no sandbox.
	trusted := isShell && !ref.Verifies && !ref.StepWrites && d.m.Definition.Scope == spec.ScopeBuiltin
	var cause string
	allowed := d.permissions()
	switch {
	case isShell && allowed.Shell == jobs.Deny:
		cause = fmt.Sprintf(`%s has shell = "deny"`, d.m.Settings.Path)
	case isShell && ref.StepWrites && allowed.Write == jobs.Deny:
		cause = fmt.Sprintf(`%s has write = "deny"`, d.m.Settings.Path)
	case !isShell && lacks.Sandbox != "" && (ref.Verifies || !ref.StepWrites):
		cause = fmt.Sprintf("%s, so nothing could keep %s read-only: choose a model with an API key", lacks.Sandbox, choice.Model.Provider)
	case !trusted && d.barsCommands(lacks):
		cause = d.noSandbox(lacks)
	default:
		return ""
	}
	what := fmt.Sprintf("step %q", ref.Step)
	if ref.Verifies {
		what = "the verifier of " + what
	}
	return fmt.Sprintf("%s cannot run on %s, since %s", what, d.m.Place.Computer.Name, cause)
}

func (d *draft) permissions() jobs.Permissions {
	return d.m.Settings.Permissions(d.m.Place.Computer.Name, d.outline.InCheckout)
}

// barsCommands reports whether commands are refused for want of a sandbox.
func (d *draft) barsCommands(lacks jobs.Lacks) bool {
	return lacks.Sandbox != "" && d.permissions().Unconfined == jobs.Deny
}

// noSandbox gives the cause of barsCommands, and the setting that lifts it.
func (d *draft) noSandbox(lacks jobs.Lacks) string {
	table := fmt.Sprintf("computers.%q.policy", d.m.Place.Computer.Name)
	if d.m.Settings.Policy.Unconfined == jobs.Deny { // which no computer's own setting outweighs
		table = "policy"
	}
	return fmt.Sprintf(`%s: to run commands with no sandbox, set unconfined = "allow" under [%s] in %s`,
		lacks.Sandbox, table, d.m.Settings.Path)
}
