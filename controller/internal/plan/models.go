package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/advice"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/models"
	"github.com/packetflow/packetflow/jobs"
)

// chosenModel is where a model comes from that the user named.
const chosenModel = "--model"

// chooseModel gives the run the model that the user named. Without one, a model
// that it has already goes to the address that today's key belongs to.
func (d *draft) chooseModel(name string) (err error) {
	if name == "" {
		d.m.Model, err = d.m.Settings.Again(d.m.Model)
		return err
	}
	d.m.Model, err = d.m.Settings.Default(name)
	d.m.ModelFrom = chosenModel
	return err
}

// settleModels fixes the run's model if it wants one, and checks every provider
// that it is known to use. askComputer is false while that cannot be asked.
func (d *draft) settleModels(ctx context.Context, askComputer bool) error {
	named, err := d.Kinds.Rehearse(ctx, &d.m)
	if err != nil {
		return err
	}
	if d.outline.WantsModel && !d.m.HasModel() {
		found, err := models.Default(ctx, d.site, askComputer)
		switch {
		case err != nil:
			return err
		case found.From != "":
			d.m.Model, d.m.ModelFrom = found.Choice, found.From
		case !askComputer:
			return nil
		case d.outline.NeedsModel:
			return jobs.Errorf(jobs.CodeInvalid, "%s", advice.ForComputer(d.site.Computer.Name, d.m.Settings.ErrNoModel().Error()))
		}
	}
	var choices []config.Choice
	if d.outline.NeedsModel {
		choices = append(choices, d.m.Model)
	}
	for _, name := range named {
		model, err := d.m.Settings.Script(name, d.m.Model, func() (config.Choice, error) { return d.m.Model, nil })
		if err != nil {
			return fmt.Errorf("the model %.80q: %w", name, err)
		}
		choices = append(choices, model.Choice)
	}
	for _, ref := range d.outline.Models {
		choice, err := d.m.Settings.Step(ref.Provider, ref.Model, d.m.Model)
		if err != nil {
			return fmt.Errorf("step %q: %w", ref.Step, err)
		}
		if choice.Driver != jobs.DriverShell || d.mustRun(ref) {
			choices = append(choices, choice)
		}
	}
	if err := d.checkPriced(choices); err != nil {
		return err
	}
	if d.handOff == nil {
		if err := d.Models.Check(ctx, d.site, choices, askComputer); err != nil {
			return err
		}
		return d.checkTools(ctx)
	}
	// The deputy checks those that it will call itself. A login host cannot speak for a node.
	others := slices.DeleteFunc(slices.Clone(choices), func(choice config.Choice) bool { return choice.Gateway != nil })
	if err := d.Models.Check(ctx, d.site, others, d.site.Computer.Slurm == ""); err != nil {
		return err
	}
	return d.packUp(ctx, choices)
}
