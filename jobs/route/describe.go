package route

import (
	"cmp"
	"strings"
)

// Describe lists what the route's variables say, without any login, and is empty if none is set.
// The error is about one that names no proxy or no certificate.
func (r Route) Describe() (settings string, fault error) {
	var parts []string
	for _, p := range []proxy{r.secure, r.plain} {
		if p.value != "" && parseProxy(p.value) != nil {
			parts = append(parts, p.String())
		}
	}
	if len(parts) > 0 && r.noProxy != "" {
		parts = append(parts, "no proxy for "+r.noProxy)
	}
	if paths := strings.TrimSpace(r.file + " " + r.dirs); paths != "" {
		parts = append(parts, "certificates from "+paths)
		_, fault = r.authorities()
	}
	return strings.Join(parts, "; "), cmp.Or(r.secure.check(), r.plain.check(), fault)
}
