package store

import (
	"time"

	"github.com/packetflow/packetflow/controller/internal/config"
)

// Notice is a message to the user's notify.url or notify.command that has yet to be delivered.
type Notice struct {
	ID string `json:"id"`
	// To has either its URL or its command.
	To config.Notify `json:"to"`
	// Hide names the variables that a command must not see.
	Hide []string `json:"hide,omitempty"`
	Text string   `json:"text"`
	JSON []byte   `json:"json"`
	// Route is the run's proxy and certificate authorities. OwnRoute says that those of this machine are used
	// instead.
	Route    config.Env `json:"route,omitempty"`
	OwnRoute bool       `json:"own_route,omitempty"`
	// Until is when it is given up.
	Until time.Time `json:"until"`
}

// Notice adds a notice.
func (b *Batch) Notice(n *Notice) { put(b, bucketNotices, []byte(n.ID), n) }

// DropNotice removes one.
func (b *Batch) DropNotice(id string) { b.drop(bucketNotices, []byte(id)) }

// Notices returns them all.
func (s *Store) Notices() (all []Notice, err error) {
	err = s.scan(bucketNotices, nil, nil, func(_, value []byte) (bool, error) {
		all = append(all, Notice{})
		return true, decode(s, value, &all[len(all)-1])
	})
	return all, err
}
