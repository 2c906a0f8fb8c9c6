package store

// NewestFormat is the format that Open leaves a store in.
func NewestFormat() int { return len(migrations) }
