package process

// Lingers reports whether any process is left of the commands that were run with mark.
func Lingers(mark string) bool {
	return mark != "" && len(family(func(e entry) bool { return hasMark(e.pid, mark) })) > 0
}
