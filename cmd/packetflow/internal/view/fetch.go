package view

import (
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// fetch brings a run's outputs into the default folder. It asks nothing first, since it overwrites no file of the user's.
func (v *view) fetch(run api.Run) {
	v.do("fetching the outputs of "+named(run), v.fetching(api.Fetch{RunRef: api.RunRef{Run: run.ID}}))
}

func (v *view) fetching(req api.Fetch) work {
	return func(ctx context.Context, controller *client.Client) (ui.Render, error) {
		began := time.Now()
		fetched, err := controller.Fetch(ctx, req, func(now api.FetchProgress) {
			elapsed := time.Since(began)
			v.ui.Post(ctx, func() { v.news = func(s present.Style) string { return present.FetchBar(s, now, elapsed) } })
		})
		if err != nil {
			return nil, err
		}
		summary := present.FetchSummary(fetched, "packetflow-out/"+fetched.Run)
		var caveats, kept []string
		for _, note := range fetched.Notes {
			if note.Kind == api.FetchKept {
				kept = append(kept, present.FileName(note.Path))
			}
		}
		if len(fetched.Notes) > 0 {
			caveats = append(caveats, present.FetchNote(fetched.Notes[0]))
		}
		if more := len(fetched.Notes) + fetched.MoreNotes - 1; more > 0 {
			caveats = append(caveats, "`workflows fetch` lists "+present.Count(more, "other note"))
		}
		if fetched.Kept > 0 && !req.Force {
			v.ui.Post(ctx, func() { v.offerOverwrite(req, fetched.Kept, kept) })
		}
		switch {
		case !fetched.Complete || fetched.Files == 0:
			return nil, errors.New(summary + "; " + someOf(caveats))
		case fetched.Running:
			caveats = append(caveats, "more may come")
		}
		return done(summary, caveats...), nil
	}
}

func (v *view) offerOverwrite(req api.Fetch, count int, names []string) {
	req.Force = true
	v.confirm(ui.Question{
		Title: "Overwrite " + present.Count(count, "file") + " of yours?", Sudden: true,
		Body: "These differ from the run's outputs, and were kept: " + someOf(names),
	}, "fetching", v.fetching(req))
}
