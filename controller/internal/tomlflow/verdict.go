package tomlflow

import (
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// The parts of a long output that a verdict quotes, which fit in maxReason together.
const (
	maxListed  = 30
	maxList    = 3 << 10
	maxExcerpt = 9 << 10
	maxEnd     = 1 << 10
)

// readVerdict passes only what a completed verifier plainly passed.
func readVerdict(driver jobs.Driver, result jobs.Result) spec.Verdict {
	if driver != jobs.DriverShell {
		verdict, err := spec.ParseVerdict(result.Summary)
		if err != nil {
			return spec.Verdict{Reason: fmt.Sprintf("the verifier gave no valid verdict (%v)", err)}
		}
		return verdict
	}
	if len(result.Commands) == 0 {
		return spec.Verdict{Reason: "the verifier ran no command"}
	}
	command := result.Commands[len(result.Commands)-1]
	if command.Exit == 0 {
		return spec.Verdict{Pass: true, Reason: "the check exited with 0"}
	}
	reason := fmt.Sprintf("the check exited with %d\n%s", command.Exit, quoteOutput(command, result.Findings))
	return spec.Verdict{Reason: strings.TrimSpace(reason)}
}

// ReadCheck is the verdict of a completed shell verifier, so that a script's check reads as a step's does.
func ReadCheck(result jobs.Result) spec.Verdict { return readVerdict(jobs.DriverShell, result) }

func verification(verdict spec.Verdict) api.Verification {
	if verdict.Pass {
		return api.Passed
	}
	return api.NotPassed
}

// quoteOutput is a failed check's output, or if that is long, what matters of it with each cut marked.
// A result of the first release has no findings, and gives its tail as it always did: replay hashes cover that.
func quoteOutput(command jobs.Command, found *jobs.Findings) string {
	if found == nil || found.Log == "" {
		return command.Tail
	}
	var parts []string
	room := maxEnd
	if len(found.Failed) > 0 {
		parts = append(parts, "What failed:\n"+listFailed(found, maxListed))
	}
	if found.Excerpt != "" {
		parts = append(parts, "From its output:\n"+jobs.Clip(strings.TrimRight(found.Excerpt, "\n"), maxExcerpt))
	} else {
		parts = append(parts, "The start of its output:\n"+strings.ToValidUTF8(found.Log[:min(len(found.Log), maxEnd)], ""))
		room = len(command.Tail)
	}
	end := strings.ToValidUTF8(found.Log[max(len(found.Log)-room, 0):], "")
	if _, whole, _ := strings.Cut(end, "\n"); strings.TrimSpace(whole) != "" {
		end = whole
	}
	return paragraphs(append(parts, "[... the rest is left out, up to its end ...]\n"+end)...)
}

// listFailed names the first of the failed tests, one on a line.
func listFailed(found *jobs.Findings, most int) string {
	list := "  " + strings.Join(found.Failed[:min(len(found.Failed), most)], "\n  ")
	switch {
	case found.More:
		list += "\n  and many more"
	case len(found.Failed) > most:
		list += fmt.Sprintf("\n  and %d more", len(found.Failed)-most)
	}
	return jobs.Clip(list, maxList)
}
