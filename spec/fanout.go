package spec

import (
	"cmp"
	"slices"
)

// fanOut reads the keys that make a step several jobs.
func fanOut(t table, step *Step) {
	modes := []string{"single", "parallel"}
	mode := cmp.Or(t.text("mode"), "single")
	step.Parallel, step.FanOut = mode == "parallel", t.texts("fan_out")
	switch {
	case !slices.Contains(modes, mode):
		t.fail("mode", "unknown mode %q%s", mode, hint(mode, modes))
	case !step.Parallel && t.has("fan_out"):
		t.fail("fan_out", `fan_out needs mode = "parallel"`)
	case step.Parallel && len(step.FanOut) == 0:
		t.fail("fan_out", "a parallel step needs a fan_out with at least one value")
	case len(step.FanOut) > maxFanOut:
		t.fail("fan_out", "fan_out has %d values, over the limit of %d; give each job several", len(step.FanOut), maxFanOut)
	}
	step.Independent = t.flag("independent")
	if step.Independent && !step.Parallel {
		t.fail("independent", `independent needs mode = "parallel" and a fan_out`)
	}
	step.MinPassed, step.MaxParallel = minPassed(t, step), maxParallel(t, step)
}

func minPassed(t table, step *Step) int {
	least := t.number("min_passed")
	switch {
	case !t.has("min_passed"):
	case !step.Independent:
		t.fail("min_passed", "min_passed needs independent = true; without that, one verdict judges all of a step's jobs")
	case least < 1:
		t.fail("min_passed", "min_passed must be at least 1; to go on whatever fails, set continue_on_error in the phase")
	case least > len(step.FanOut):
		t.fail("min_passed", "min_passed is %d, and fan_out has only %d; lower it, or remove it to need all", least, len(step.FanOut))
	}
	return least
}

func maxParallel(t table, step *Step) int {
	most := t.number("max_parallel")
	switch {
	case !t.has("max_parallel"):
	case !step.Parallel:
		t.fail("max_parallel", `max_parallel needs mode = "parallel" and a fan_out`)
	case most < 1:
		t.fail("max_parallel", "max_parallel must be at least 1")
	}
	return most
}
