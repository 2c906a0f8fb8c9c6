package session

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
)

// command is a slash command under way. Each runs beside the others, so one
// that waits for the network holds up neither the keys nor the next.
type command struct {
	screen *screen
	line   string
	began  time.Time
	done   chan struct{}

	interrupts  chan os.Signal
	interrupted int
	output      ui.Stream
	// mark is the past's length after this command last added to it. If that has
	// grown since, the next output has to say which command it belongs to.
	mark int
}

func (s *screen) command(line string) {
	c := &command{screen: s, line: line, began: time.Now(), done: make(chan struct{}), interrupts: make(chan os.Signal, 2)}
	c.output = ui.Stream{Pager: &s.past, Paint: func(_ present.Style, painted string) string { return painted }}
	s.echo(line)
	c.mark = s.past.Len()
	inTurn := s.afterCommands(slices.Contains(strings.Fields(line), "last"))
	s.commands = append(s.commands, c)

	app := s.app
	app.Out = console.Stream{Writer: c, Terminal: true, Color: app.Out.Color, Size: func() (int, int) { return int(s.width.Load()), 24 }}
	app.Out.InSession = true
	app.Err, app.Interrupts = app.Out, c.interrupts
	go func() {
		defer close(c.done)
		inTurn(s.ctx)
		execute(s.ctx, app, line)
		s.post(func() {
			s.commands = slices.DeleteFunc(s.commands, func(other *command) bool { return other == c })
			s.menu.forget()
			s.suggest()
		})
	}()
}

// headStart is how long a command may hold up the line after it.
const headStart = time.Second

// afterCommands gives a wait that keeps lines typed in a burst in their order.
// A line that names the last run waits for any run that is still being started.
func (s *screen) afterCommands(namesLast bool) func(context.Context) {
	earlier := slices.Clone(s.commands)
	return func(ctx context.Context) {
		for _, c := range earlier {
			late := time.After(time.Until(c.began.Add(headStart)))
			if namesLast && slices.Contains(strings.Fields(c.line), "run") {
				late = nil
			}
			select {
			case <-c.done:
			case <-late:
			case <-ctx.Done():
			}
		}
	}
}

// echo shows what the user entered.
func (s *screen) echo(line string) {
	s.past.Gap()
	mark := "›"
	for text := range strings.Lines(line) {
		lead := mark
		s.past.AddText(text, func(style present.Style, text string) string {
			rows := ui.Wrap(present.Clean(text), style.Width-2)
			return style.Accent(lead) + " " + style.Bold(strings.Join(rows, "\n  "))
		})
		mark = " "
	}
}

// Write takes the command's output, which is clean, on its own goroutine.
func (c *command) Write(data []byte) (int, error) {
	text, past := string(data), &c.screen.past
	c.screen.post(func() {
		if past.Len() != c.mark {
			c.screen.note(func(s present.Style) string { return s.Faint(present.Fit("… "+present.Line(c.line), s.Width)) })
		}
		c.output.Add(text)
		c.mark = past.Len()
	})
	return len(data), c.screen.ctx.Err()
}

// interrupt is Ctrl-C for the command, which takes two at most.
func (c *command) interrupt() bool {
	c.interrupted++
	if c.interrupted > cap(c.interrupts) {
		return false
	}
	c.interrupts <- os.Interrupt
	return true
}

// blink is how long a command may take without being shown as under way.
const blink = 200 * time.Millisecond

func (s *screen) commandLines(f *ui.Frame) (lines []string) {
	for _, c := range s.commands {
		if spinner := f.Spin(); f.Now.Sub(c.began) > blink {
			lines = append(lines, f.Ends(" "+spinner+" "+present.Gist(c.line), f.Hints(ui.Hint{Key: "esc", Does: "cancel"})))
		}
	}
	return lines
}
