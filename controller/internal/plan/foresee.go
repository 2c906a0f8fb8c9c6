package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/internal/lazy"
)

// likelyModels are those that a script may turn out to use. If the run's default is
// among them, that is settled now: a deputy would find out too late to be sent its key.
func (d *draft) likelyModels(ctx context.Context) (choices []config.Choice, _ error) {
	used := lookup.UsedBy(&d.m)
	text := used.Text()
	if !d.m.HasModel() && (used.UsesDefaultModel() || d.nestedWantsModel(ctx, text)) {
		found, err := models.Default(ctx, d.site, true)
		if err != nil {
			return nil, err
		}
		d.m.Model, d.m.ModelFrom = found.Choice, found.From
	}
	choices = append(choices, d.m.Model)
	for _, name := range slices.Sorted(maps.Keys(d.m.Found.Models)) {
		choices = append(choices, d.m.Found.Models[name].Choice)
	}
	return append(choices, d.m.Settings.Mentioned(text)...), nil
}

var nestedName = lazy.Regexp("\\bworkflow\\(\\s*[\"'`]([^\"'`$]+)[\"'`]")

// nestedWantsModel looks up the workflows that a text names, which may be built-in or the computer's.
func (d *draft) nestedWantsModel(ctx context.Context, text string) bool {
	return slices.ContainsFunc(nestedName().FindAllStringSubmatch(text, -1), func(call []string) bool {
		source, err := d.scopes().Find(ctx, call[1])
		if err != nil {
			return false // the run says so, if it gets that far
		}
		outline, err := d.Kinds.Of(source).Outline(ctx, source, d.m.Settings)
		return err == nil && outline.WantsModel
	})
}
