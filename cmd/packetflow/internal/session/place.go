package session

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
	"github.com/packetflow/packetflow/spec"
)

// place is what is known so far of the session's computer.
type place struct {
	// computer is empty for this one.
	computer, root string
	link           placement.Phase
	// loading says that load is under way, and failed that it could not reach the computer.
	loading, failed bool
	// offered is the welcome's line that names the workflows.
	offered *ui.Block
}

func (s *screen) welcome() {
	where := cmp.Or(present.Line(s.app.Client.Session), "this computer")
	s.past.Add(func(style present.Style) string {
		var steps present.Table
		steps.Add(style.Accent("/workflows run NAME"), "start a workflow in the background")
		steps.Add(style.Accent("/workflows"), "watch the runs, and read their jobs")
		steps.Add("any other text", "talk to the agent, which asks before it changes a file")
		title := style.Bold("packetflow") + " on " + style.Bold(where)
		return "\n" + title + "\n\n" + present.Indent(steps.Wrapped(style.Width-2), "  ") + "\n"
	})
	s.place.offered = s.past.Add(func(present.Style) string { return "\n" })
}

// arrive starts all that finds out about the computer. None of it is waited for.
func (s *screen) arrive() {
	s.place.computer = s.app.Client.Session
	if s.place.computer == "" {
		s.place.root = s.app.Client.Dir
	}
	s.load()
	go s.poll()
}

// load works in the background. It lists the workflows known here, then
// connects and adds the computer's own, and last gets its agent ready.
func (s *screen) load() {
	s.place.loading, s.place.failed = true, false
	controller := s.app.Client
	go func() {
		all, err := controller.Workflows(s.ctx, "", func(known []api.Workflow) { s.post(func() { s.offer(known) }) })
		var status api.ComputerStatus
		if err == nil {
			s.post(func() { s.arrived(all) })
			status, err = controller.ComputerStatus(s.ctx, cmp.Or(controller.Session, placement.LocalName))
		}
		s.post(func() {
			p := &s.place
			p.loading = false
			p.failed = jobs.CodeOf(err) == jobs.CodeUnreachable
			p.root = cmp.Or(status.Root, p.root)
			p.link = cmp.Or(placement.Phase(status.Link), p.link)
			if err != nil {
				s.note(ui.Problem(err))
			}
		})
	}()
}

// runnable names the workflows of the computer's own project, or all the others.
func runnable(all []api.Workflow, remote bool) (names []string) {
	for _, workflow := range all {
		if !workflow.Shadowed && (workflow.Scope == spec.ScopeRemoteProject) == remote {
			names = append(names, present.Line(workflow.Name))
		}
	}
	return names
}

func nameSome(s present.Style, names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, s.Accent(name))
	}
	if len(names) > most {
		shown = append(shown, s.Faint("and more: /workflows list"))
	}
	return strings.Join(shown, ", ")
}

func (s *screen) offer(known []api.Workflow) {
	names := runnable(known, false)
	s.place.offered.Set(func(style present.Style) string { return "Workflows: " + nameSome(style, names) })
}

func (s *screen) arrived(all []api.Workflow) {
	s.offer(all)
	s.menu.forget()
	s.suggest()
	if names := runnable(all, true); len(names) > 0 {
		if !s.past.IsLast(s.place.offered) {
			s.past.Gap()
		}
		s.past.Add(func(style present.Style) string {
			return "From " + present.Line(s.place.computer) + ": " + nameSome(style, names)
		})
	}
}

// pollPace is how often the controller, which is on this machine, is asked
// about the link and about runs that were started elsewhere.
const pollPace = time.Second

// poll runs on a goroutine of its own.
func (s *screen) poll() {
	controller := s.app.Client
	for first := true; ; first = false {
		if controller.Session != "" {
			computer, err := registered(s.ctx, controller)
			s.post(func() {
				if err == nil {
					s.linked(computer)
				} else if first {
					s.fatal = err
					s.ui.Quit()
				}
			})
		}
		runs, _ := controller.Runs(s.ctx, api.ListRuns{Limit: 50, LastSeen: true})
		runs = slices.DeleteFunc(runs, func(run api.RunSummary) bool {
			return run.Status != api.Running || controller.Session != "" && run.Computer != controller.Session
		})
		s.post(func() { s.discover(runs) })
		select {
		case <-time.After(pollPace):
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *screen) linked(computer api.Computer) {
	p, was := &s.place, s.place.link
	p.link = placement.Phase(computer.Link)
	p.root = cmp.Or(p.root, computer.Root)
	// A failed login is not tried again unasked, which could lock the account.
	if p.failed && p.link == placement.PhaseUp && was != placement.PhaseUp {
		s.load()
	}
}

// line is the computer, its root and the link's state, with room left for right.
func (p *place) line(f *ui.Frame, right string) string {
	name, root, state := f.Bold(cmp.Or(present.Line(p.computer), placement.LocalName)), present.Line(p.root), p.state(f)
	if home, err := os.UserHomeDir(); err == nil && p.computer == "" && strings.HasPrefix(root+"/", home+"/") {
		root = "~" + root[len(home):]
	}
	// Where room is short only the root is cut, and from its start.
	room := f.Width - ansi.StringWidth(f.Join(name, "…", state)+right) - 4
	if over := ansi.StringWidth(root) - room; room < 8 {
		root = ""
	} else if over > 0 {
		root = ansi.TruncateLeft(root, over, "…")
	}
	return " " + f.Join(name, f.Faint(root), state)
}

func (p *place) state(f *ui.Frame) string {
	switch {
	case p.computer == "":
		return ""
	case p.link == placement.PhaseUp:
		return f.Good("●") + " connected"
	case p.link == placement.PhaseQueued:
		return f.Warn("● queued")
	case p.link == placement.PhaseNeedsLogin:
		return f.Warn("! needs login")
	case p.link == placement.PhaseReconnecting:
		return f.Spin() + f.Warn(" reconnecting")
	case p.loading || p.link == placement.PhaseConnecting:
		return f.Spin() + " connecting"
	case p.failed:
		return f.Bad("✗ unreachable")
	}
	return f.Faint("○ idle")
}
