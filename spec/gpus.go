package spec

const maxGPUs = 1024

// gpus reads how many devices each job of a step or verifier needs.
func gpus(t table) int {
	count := t.number("gpus")
	if count < 0 || count > maxGPUs {
		t.fail("gpus", "gpus must be from 0 to %d, and is %d", maxGPUs, count)
	}
	return count
}
