package view

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

var began = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func at(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }

// runOf has n jobs in ten phases, with text in it that would command a terminal.
func runOf(n int) api.Run {
	const loud = "\x1b]0;title\a\x1b[2J\r"
	run := api.Run{RunSummary: api.RunSummary{
		ID: "wf_abcdefgh", Workflow: "big" + loud, Computer: "box", Status: api.Running, Created: began,
	}}
	run.Error, run.Log = loud, []api.LogLine{{Text: loud}}
	statuses := []jobs.Status{jobs.Completed, jobs.Running, jobs.Failed, jobs.Queued}
	for i := range n {
		run.Jobs = append(run.Jobs, api.Job{
			ID: fmt.Sprint("job_", i), Label: fmt.Sprint("項目 ", i, loud), Phase: fmt.Sprint(loud, i*10/n), Status: statuses[i%4],
			Model:   loud,
			Summary: loud + "fine", Doing: loud, Error: loud, Started: at(i), Ended: at(i + 5), Tokens: api.Tokens{Total: 1234},
		})
	}
	return run
}

func screenOf(run api.Run) *runScreen {
	r := &runScreen{view: &view{}}
	r.run.set(run)
	r.arrange()
	return r
}

func frame(width, height int) *ui.Frame {
	return &ui.Frame{Style: present.Style{Width: width}, Height: height, Now: at(2000)}
}

func TestScreensFillAnyWindowWithCleanText(t *testing.T) {
	run := runOf(40)
	r := screenOf(run)
	list := &runList{view: r.view, runs: []api.RunSummary{run.RunSummary}, loaded: true, chosen: &r.run}
	for _, screen := range []ui.Screen{r, list, &jobScreen{view: r.view, run: &r.run, id: "job_1"}, r.outcomePage(run), r.help()} {
		// A question's box can leave a screen only a few rows.
		for _, size := range [][2]int{{80, 24}, {30, 10}, {30, 3}, {250, 70}} {
			lines := screen.Draw(frame(size[0], size[1]))
			text := strings.NewReplacer("\x1b[7m", "", "\x1b[27m", "").Replace(strings.Join(lines, "\n")) // the cursor's row is reversed
			if len(lines) != size[1] || strings.ContainsFunc(text, present.Unsafe) {
				t.Errorf("%T at %v has %d lines: %q", screen, size, len(lines), text)
			}
		}
	}
}

func TestTheCursorStaysOnItsJobWhileRowsArrive(t *testing.T) {
	run := runOf(40)
	r := screenOf(run)
	r.Input(tea.KeyPressMsg{Code: tea.KeyEnd})
	run.Jobs = append(run.Jobs, api.Job{ID: "late", Phase: run.Jobs[0].Phase})
	r.run.set(run)
	r.arrange()
	if r.job().ID != "job_39" {
		t.Errorf("the cursor is on %q", r.job().ID)
	}
}

func TestJobsStandUnderTheirStepOrTheirParent(t *testing.T) {
	run := api.Run{
		Steps: []api.Step{{Phase: "one", Name: "fan"}, {Phase: "two", Name: "later"}},
		Jobs: []api.Job{
			{ID: "a", Label: "fan: a", Phase: "one", Step: "fan"}, {ID: "b", Label: "fan: b", Phase: "one", Step: "fan"},
			{ID: "c", Label: "helper", Phase: "one", Parent: "a"}, {ID: "d", Label: "loose", Parent: "wf_run"},
		},
	}
	var got []string
	for _, r := range rowsOf(run, false) {
		got = append(got, fmt.Sprint(r.level, r.name))
	}
	if want := "0one 1fan 2a 3helper 2b 0two 1later 0jobs 1loose"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBarsOverlapAsJobsDid(t *testing.T) {
	line := timeline{from: at(0), to: at(20), cells: 10}
	for want, job := range map[string]api.Job{
		"━━━━━":      {Started: at(0), Ended: at(10)},
		"  ╺━━━╸":    {Started: at(5), Ended: at(13)},
		"     ━━━━━": {Started: at(10)},
		"         ╺": {Started: at(20), Ended: at(20)},
		"":           {Started: at(0), Ended: at(10), Cached: true},
	} {
		if got := line.bar(present.Style{}, job); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkRunOfAThousandJobs(b *testing.B) {
	run := runOf(1000)
	for i := range run.Jobs {
		run.Jobs[i].Label, run.Jobs[i].Phase = fmt.Sprint("item ", i), fmt.Sprint("phase ", i/100)
	}
	r, f := screenOf(run), frame(120, 40)
	f.Color = true
	b.Run("key", func(b *testing.B) {
		for b.Loop() {
			r.cursor.At %= 1000
			r.Input(tea.KeyPressMsg{Code: tea.KeyDown})
			r.Draw(f)
		}
	})
	b.Run("update", func(b *testing.B) {
		for b.Loop() {
			r.run.set(run)
			r.Draw(f)
		}
	})
}

func TestWeakenedTestsGetNoTick(t *testing.T) {
	const files = "a_test.go (deleted)"
	run := api.Run{
		RunSummary: api.RunSummary{ID: "wf_a", Workflow: "fix", Status: api.Completed, Weakened: files},
		Steps:      []api.Step{{Phase: "p", Name: "fix", Status: jobs.Completed, Verification: api.Passed, Weakened: files}},
		Jobs:       []api.Job{{ID: "job_a", Phase: "p", Step: "fix", Status: jobs.Completed, Verification: api.Passed, Weakened: files}},
	}
	r := screenOf(run)
	list := &runList{view: r.view, runs: []api.RunSummary{run.RunSummary}, loaded: true, chosen: &r.run}
	for _, screen := range []ui.Screen{r, list, r.outcomePage(run)} {
		if text := strings.Join(screen.Draw(frame(120, 30)), "\n"); strings.Contains(text, "✓") || !strings.Contains(text, files) {
			t.Errorf("%T shows:\n%s", screen, text)
		}
	}
}

func TestEachItemShowsItsVerdictAndAStepSelectsThoseThatPassed(t *testing.T) {
	failure := api.FailedItem{Item: "b", Job: "job_b", Error: "the check found a typo"}
	run := api.Run{Steps: []api.Step{{
		Phase: "p", Name: "edit", Status: jobs.Running,
		Items: &api.Items{Total: 3, Passed: 1, Failed: 1, Failures: []api.FailedItem{failure}},
	}}}
	for i, verdict := range []api.Verification{api.Passed, api.NotPassed, api.Pending} {
		item := string(rune('a' + i))
		run.Jobs = append(run.Jobs, api.Job{
			ID: "job_" + item, Label: "edit: " + item, Phase: "p", Step: "edit", Role: api.Work,
			Status: jobs.Completed, Verification: verdict, DiffStat: "1 file changed",
		})
	}
	r := screenOf(run)
	r.cursor.At = 1
	r.mark()
	r.cursor.At = 3
	text := strings.Join(r.Draw(frame(120, 24)), "\n")
	for _, want := range []string{`▸ ✓ a .* passed`, `✗ .*b.* rejected`, `● c .* being checked`, "1 job selected", failure.Error} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
}

func TestAColumnOfCostsHasOneNumberOfDecimals(t *testing.T) {
	for want, amounts := range map[string][]float64{
		"$0.0125 $0.0500 $0.0020 <$0.0001": {0.0125, 0.05, 0.002, 0.00001},
		"$0.05 $0.10":                      {0.05, 0.1},
		"$12.30 $0.13 <$0.01":              {12.3, 0.126, 0.002},
	} {
		var run api.Run
		for i, amount := range amounts {
			run.Jobs = append(run.Jobs, api.Job{ID: fmt.Sprint(i), Cost: api.Cost{CostUSD: api.USD{Amount: amount, Known: true}}})
		}
		text := strings.Join(screenOf(run).Draw(frame(120, 24)), "\n")
		if got := regexp.MustCompile(`<?\$[\d.]+`).FindAllString(text, -1); strings.Join(got, " ") != want {
			t.Errorf("want the costs %s:\n%s", want, text)
		}
	}
}
