package plan

import (
	"context"
	"regexp"

	"github.com/packetflow/packetflow/controller/internal/lookup"
	"github.com/packetflow/packetflow/controller/internal/models"
)

var nestedName = regexp.MustCompile("\\bworkflow\\(\\s*[\"'`]([^\"'`$]+)[\"'`]")

// modelForNested gives a script that has no model the default one, if a workflow that it
// names wants that. A deputy would find out too late to be sent the model's key.
func (d *draft) modelForNested(ctx context.Context) error {
	if d.m.HasModel() {
		return nil
	}
	for _, call := range nestedName.FindAllStringSubmatch(lookup.Reached(&d.m), -1) {
		source, err := d.scopes().Find(ctx, call[1])
		if err != nil {
			continue // the run says so, if it gets that far
		}
		outline, err := d.Kinds.Of(source).Outline(ctx, source, d.m.Settings)
		if err != nil || !outline.WantsModel {
			continue
		}
		found, err := models.Default(ctx, d.site, d.site.Computer.Slurm == "")
		d.m.Model, d.m.ModelFrom = found.Choice, found.From
		return err
	}
	return nil
}
