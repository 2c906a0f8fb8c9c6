package transport

import "github.com/packetflow/packetflow/jobs"

// Sheller opens shells where jobs work. Its calls wait as those of Host do, and take no new Slurm allocation.
func (l *Link) Sheller() jobs.Sheller { return l.client(needJournals).(jobs.Sheller) }
