// Package memo remembers answers that were slow to get.
package memo

import "sync"

// Map is safe for concurrent use. The zero value is empty.
type Map[K comparable, V any] struct{ entries sync.Map }

// Put remembers a value.
func (m *Map[K, V]) Put(key K, value V) { m.entries.Store(key, value) }

// Get returns the zero value for a key that is not there.
func (m *Map[K, V]) Get(key K) V {
	entry, _ := m.entries.Load(key)
	value, _ := entry.(V)
	return value
}
