package spec

import "slices"

// checkFrom checks the from of steps[i]. It needs the whole workflow, to tell a later step from a slip.
func checkFrom(t table, steps []Step, i int) {
	if !t.has("from") {
		return
	}
	name := steps[i].From
	var writers []string
	for _, step := range steps[:i] {
		if step.AllowWrite {
			writers = append(writers, step.Name)
		}
	}
	named := slices.IndexFunc(steps, func(s Step) bool { return s.Name == name })
	bound := slices.IndexFunc(steps[:i], func(s Step) bool { return s.Bind == name && s.AllowWrite })
	switch {
	case slices.Contains(writers, name):
	case named == i:
		t.fail("from", "from names the step itself; name an earlier step that has allow_write")
	case named > i:
		t.fail("from", "from names %q, which comes later; steps run in the order written, so move that one up", name)
	case named >= 0 && steps[named].From != "":
		t.fail("from", "from names %q, which is read-only; for the files that it works on, write from = %q", name, steps[named].From)
	case named >= 0:
		t.fail("from", "from names %q, which is read-only and so has no change; add allow_write = true there, or remove from", name)
	case bound >= 0:
		t.fail("from", "from takes a step's name and not its bind; write from = %q", steps[bound].Name)
	case len(writers) == 0:
		t.fail("from", "from names %q, and no earlier step has allow_write", name)
	default:
		t.fail("from", "from names %q, and no step has that name%s", name, hint(name, writers))
	}
}
