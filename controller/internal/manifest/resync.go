package manifest

// Resync is a resume that gave the run a newer checkout.
type Resync struct {
	// Epoch is the first that has the new files, and Replaced the commit that the run had until then.
	Epoch    int    `json:"epoch"`
	Replaced string `json:"replaced,omitempty"`
}

// Checkout says which of the run's checkouts an epoch had: 0 for the first, and len(p.Resyncs) for the latest.
func (p *Place) Checkout(epoch int) (n int) {
	for _, resync := range p.Resyncs {
		if resync.Epoch <= epoch {
			n++
		}
	}
	return n
}
