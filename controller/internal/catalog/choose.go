package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// latestAttempts are the run's jobs since its last resume, less those that a later attempt of their step replaced.
// Each stands where its first attempt was called, so a fan-out is in its own order, as it is in a step's merge.
func latestAttempts(run *snapshot.State) []store.Job {
	current := filter(run.Jobs, func(j store.Job) bool { return j.Current(run.Epoch) })
	slices.SortStableFunc(current, func(a, b store.Job) int { return a.CallIndex - b.CallIndex })
	var latest []store.Job
	at := map[string]int{}
	for _, j := range current {
		i, retried := at[j.Slot()]
		if retried && j.Step != "" {
			latest[i] = j
		} else {
			at[j.Slot()] = len(latest)
			latest = append(latest, j)
		}
	}
	return latest
}

func filter(all []store.Job, keep func(store.Job) bool) []store.Job {
	return slices.DeleteFunc(slices.Clone(all), func(j store.Job) bool { return !keep(j) })
}

// maxChoices bounds the jobs that a refusal lists.
const maxChoices = 16

// listJobs gives a line to each of the first jobs, for the user to choose from.
func listJobs(all []store.Job) string {
	retried := slices.ContainsFunc(all, func(j store.Job) bool { return j.Attempt > 1 })
	var choices strings.Builder
	for _, j := range all[:min(len(all), maxChoices)] {
		state := string(j.Status)
		if retried {
			state = fmt.Sprintf("attempt %d, %s", j.Attempt, state)
		}
		if j.Verification != "" {
			state += ", check " + string(j.Verification)
		}
		fmt.Fprintf(&choices, "\n  %s  %s (%s)%s", j.ID, j.Label, state, changeSize(j))
	}
	if len(all) > maxChoices {
		fmt.Fprintf(&choices, "\n  and %d more, which `packetflow jobs list --run %s` lists", len(all)-maxChoices, all[0].Run)
	}
	return choices.String()
}

// changeSize is the last line of a job's diffstat, to follow its name. It is empty for a job with no change of its own.
func changeSize(j store.Job) string {
	if j.Result == nil || j.Result.Change == nil {
		return ""
	}
	stat := strings.TrimSpace(j.Result.Change.Stat)
	return ": " + cmp.Or(strings.TrimSpace(stat[strings.LastIndexByte(stat, '\n')+1:]), "no change")
}

// labelled reports whether name is a job's label or its fan_out value. A label holds only the start of a long value.
func labelled(j store.Job, name string) bool {
	item, isItem := strings.CutPrefix(j.Label, j.Step+": ")
	if j.Step == "" || !isItem {
		return j.Label == name
	}
	start, cut := strings.CutSuffix(item, "…")
	return j.Label == name || item == name || cut && strings.HasPrefix(strings.TrimSpace(name), start)
}

// jobsNamed finds the latest attempts that have a label or a fan_out value, or else the jobs whose ids begin so.
func jobsNamed(run *snapshot.State, name string) []store.Job {
	found := filter(latestAttempts(run), func(j store.Job) bool { return labelled(j, name) })
	if len(found) > 0 {
		return found
	}
	return filter(run.Jobs, func(j store.Job) bool { return strings.HasPrefix(j.ID, withPrefix(jobPrefix, name)) })
}

func errSeveralJobs(run, name string, found []store.Job) error {
	return jobs.Errorf(jobs.CodeInvalid, "%.100q fits several jobs of run %s: name one by its id:%s", name, run, listJobs(found))
}
