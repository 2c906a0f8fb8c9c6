package process

import (
	"encoding/json"
	"io"

	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// order is what Run tells a supervisor, and report is its answer.
type order struct {
	Path      string
	Args, Env []string
	Dir, Mark string
	Policy    sandbox.Policy
}

type report struct {
	Exit task.Exit
	// Failure says why the command could not start.
	Failure string
	// Evicted says that the supervisor was told from outside to terminate, as
	// Slurm and a shutdown tell every process. Exit is then no verdict.
	Evicted bool
}

// parcel is an order as JSON. A path or a variable need not be UTF-8, so Texts
// has each string again as bytes. Gob would add 0.3 MB to the agent.
type parcel struct {
	Order order
	Texts [][]byte
}

func (o *order) texts() []*string {
	texts := []*string{&o.Path, &o.Dir}
	for _, list := range [][]string{o.Args, o.Env, o.Policy.Writable, o.Policy.Devices, o.Policy.Sockets} {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	return texts
}

func (o order) write(w io.Writer) error {
	p := parcel{Order: o}
	for _, text := range o.texts() {
		p.Texts = append(p.Texts, []byte(*text))
	}
	return json.NewEncoder(w).Encode(p)
}

func readOrder(r io.Reader) (order, error) {
	var p parcel
	if err := json.NewDecoder(r).Decode(&p); err != nil {
		return order{}, err
	}
	for i, text := range p.Order.texts() {
		*text = string(p.Texts[i])
	}
	return p.Order, nil
}
