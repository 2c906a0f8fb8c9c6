package config

import (
	"github.com/packetflow/packetflow/jobs/route"
)

// Route is the way from this environment to a server: its proxy and certificate authorities.
func (e Env) Route() route.Route { return route.From(e.Get) }

// In is the environment of a command that was given in a folder, with its certificates' paths made absolute.
func (e Env) In(dir string) Env { return route.Anchor(e, dir, e.Get("HOME")) }

// Lacks reports whether a variable is unset, or is a proxy whose login a restart has lost.
func (e Env) Lacks(name string) bool {
	value := e.Get(name)
	return value == "" || route.LacksLogin(value)
}

// storableRoute is the part of e that decides its Route, without any proxy's login.
func (e Env) storableRoute() (stored Env) {
	for _, name := range e.Only(route.Variables()).Names() {
		stored = append(stored, name+"="+route.Storable(name, e.Get(name)))
	}
	return stored
}

// WithRoute is a copy whose route variables are the stored ones. A proxy's login, which is never stored, is kept
// only if it is for the very proxy that the stored route has in that variable.
func (e Env) WithRoute(stored Env) Env {
	joined := e.Without(route.Variables())
	for _, name := range stored.Names() {
		value := stored.Get(name)
		if route.Storable(name, e.Get(name)) == value {
			value = e.Get(name)
		}
		joined = append(joined, name+"="+value)
	}
	return joined
}

// ProxyLogins is the part of e that has a proxy's login.
func (e Env) ProxyLogins() (logins Env) {
	for _, name := range route.Variables() {
		if route.Login(name, e.Get(name)) != "" {
			logins = append(logins, name+"="+e.Get(name))
		}
	}
	return logins
}
