package config

import (
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// keyUse is a variable that holds a key, and an address that it is sent to.
type keyUse struct {
	variable, address string
	// there says that the computer reads the variable, and not the controller.
	there bool
}

// keyUses lists all that these settings do with keys. Whatever it names is hidden
// from jobs, bound to its address, awaited after a restart, and may go by --send-key.
func (c *Config) keyUses() (uses []keyUse) {
	for _, name := range c.providerNames() {
		p := c.provider(name)
		for _, variable := range p.keyNames() {
			uses = append(uses, keyUse{variable: variable, address: p.BaseURL, there: p.From == fromComputer})
		}
	}
	return append(uses, c.tokenUses()...)
}

func (p Provider) keyNames() []string {
	return jobs.Endpoint{KeyEnv: p.KeyEnv, HeadersEnv: p.HeadersEnv.lines()}.KeyNames()
}

// hasKeys reports whether a service takes keys, and the user's shell has them all.
func (c *Config) hasKeys(service jobs.Endpoint) bool {
	names := service.KeyNames()
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !c.hasKey(name) })
}

// unshared names the keys that one of two settings sends to an address where the other does not.
func unshared(a, b []keyUse) (names []string) {
	for _, use := range slices.Concat(a, b) {
		same := func(other keyUse) bool { return other.variable == use.variable && other.address == use.address }
		if !slices.ContainsFunc(a, same) || !slices.ContainsFunc(b, same) {
			names = append(names, use.variable)
		}
	}
	return names
}
