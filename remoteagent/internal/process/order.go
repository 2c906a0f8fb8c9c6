package process

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// order is what Run tells a supervisor.
type order struct {
	Path      string
	Args, Env []string
	Dir, Mark string
	Roll      string
	Policy    sandbox.Policy
	Limits    *Limits
	// Terminal says that the streams are a terminal, which the command is to control.
	Terminal bool
}

// report is a supervisor's answer to an order.
type report struct {
	Exit task.Exit
	// Failure says why the command could not start.
	Failure string
	// Free says that the supervisor has no child left, and awaits another order.
	Free bool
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
	policy := &o.Policy
	texts := []*string{&o.Path, &o.Dir, &o.Roll, &policy.Keep, &policy.Stock}
	for _, list := range [][]string{o.Args, o.Env, policy.Writable, policy.Guarded, policy.Devices, policy.Sockets, policy.Private} {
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
	// The length goes first, so that the reader does not swallow a stop that comes right behind the order.
	data, err := json.Marshal(p)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	return err
}

// Each message to a supervisor starts with one of these bytes.
const (
	sayRun  byte = 'R' // comes with the command's three streams, and an order follows
	sayStop byte = 'S' // ends the last order's command, if it still runs
)

var errStop = errors.New("the command is to stop")

func (o order) send(control *net.UnixConn, stdio []*os.File) error {
	var fds []int
	for _, file := range stdio {
		fds = append(fds, int(file.Fd()))
	}
	if _, _, err := control.WriteMsgUnix([]byte{sayRun}, syscall.UnixRights(fds...), nil); err != nil {
		return err
	}
	return o.write(control)
}

// receive reads a message: an order, or errStop. The descriptors are closed on exec.
func receive(control *net.UnixConn) (o order, stdio []int, err error) {
	const streams, intSize = 3, 4
	said, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(streams*intSize))
	_, size, _, _, err := control.ReadMsgUnix(said, rights)
	switch {
	case err != nil:
		return o, nil, err
	case said[0] == sayStop:
		return o, nil, errStop
	}
	if messages, _ := syscall.ParseSocketControlMessage(rights[:size]); len(messages) == 1 {
		stdio, _ = syscall.ParseUnixRights(&messages[0])
	}
	if len(stdio) != streams {
		return o, nil, errors.New("an order came without its streams")
	}
	o, err = readOrder(control)
	return o, stdio, err
}

func readOrder(r io.Reader) (order, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return order{}, err
	}
	var p parcel
	if err := json.NewDecoder(io.LimitReader(r, int64(binary.BigEndian.Uint32(size[:])))).Decode(&p); err != nil {
		return order{}, err
	}
	for i, text := range p.Order.texts() {
		*text = string(p.Texts[i])
	}
	return p.Order, nil
}
