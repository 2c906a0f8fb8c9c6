package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
)

// The variables that limit a process to some devices. On AMD they apply in two
// layers: rocr picks among the cards, and the first of the others that is set
// picks by position among what rocr has left.
const (
	cuda    = "CUDA_VISIBLE_DEVICES"
	rocr    = "ROCR_VISIBLE_DEVICES"
	hip     = "HIP_VISIBLE_DEVICES"
	ordinal = "GPU_DEVICE_ORDINAL"

	// order says how CUDA numbers the cards. By default the fastest is first, and nvidia-smi goes by bus.
	order, byBus = "CUDA_DEVICE_ORDER", "PCI_BUS_ID"
)

// Device is a GPU, or a MIG instance of one.
type Device struct {
	// ID names it in a job's variables.
	ID string `json:"id"`
	// UUID is empty if no driver told it.
	UUID string `json:"uuid,omitempty"`
	// Scope is the Slurm job within which ID holds, since each may number its devices from zero.
	Scope string `json:"scope,omitempty"`

	name, sysfs string
	load        jobs.GPULoad
}

// is reports whether two names are of one device.
func (d Device) is(other Device) bool {
	if d.UUID != "" && other.UUID != "" {
		return d.UUID == other.UUID
	}
	return d.ID == other.ID && d.Scope == other.Scope
}

func (d Device) in(devices []Device) bool { return slices.ContainsFunc(devices, d.is) }

// Set is the devices that a job may be given.
type Set struct {
	Devices []Device
	// Source says what decides which they are, or why there are none.
	Source string

	amd bool
	// order is the value of CUDA_DEVICE_ORDER under which the ids name these devices. It is empty for none.
	order string
}

// Limits returns those of the variables that limit the devices, as NAME=value pairs.
func Limits(vars environ.Vars) (pairs []string) {
	for _, name := range []string{cuda, rocr, hip, ordinal} {
		if value, ok := vars[name]; ok {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}

// Visible is the devices that a process with these variables would see. Where no
// driver answers, the ids in the variables are taken at their word.
func (h Hardware) Visible(vars environ.Vars) Set {
	limits := Limits(vars)
	list, named := vars[cuda]
	set := Set{Source: strings.Join(limits, " "), amd: h.amd || len(h.cards) == 0 && !named, order: vars[order]}
	switch {
	case set.amd:
		set.Devices = h.visibleToROCm(vars)
	case named:
		set.Devices = h.pick(list, vars[order] == byBus || h.alike())
		set.Source = cuda + "=" + list
	default:
		set.Devices = h.all()
		set.Source = "found by nvidia-smi"
		set.order = byBus
	}
	switch {
	case len(limits) > 0:
	case h.amd:
		set.Source = "found through AMD's driver"
	case h.fault != nil:
		set.Source = fmt.Sprint("nvidia-smi lists none: ", h.fault)
	case len(h.cards) == 0:
		set.Source = "no NVIDIA or AMD device was found, and " + cuda + " is not set"
	}
	for i := range set.Devices {
		set.Devices[i].Scope = vars["SLURM_JOB_ID"]
	}
	return set
}

func (h Hardware) visibleToROCm(vars environ.Vars) []Device {
	outer, limited := vars[rocr]
	devices := h.all()
	if limited {
		devices = h.pick(outer, true)
	}
	// Slurm may give every variable the same list, which is meant once.
	inner := cmp.Or(vars[hip], vars[cuda], vars[ordinal])
	switch {
	case inner == "" || inner == outer:
		return devices
	case !limited:
		return h.pick(inner, true)
	}
	var kept []Device
	for _, id := range ids(inner) {
		i, err := strconv.Atoi(id)
		if err != nil {
			i = slices.IndexFunc(devices, func(d Device) bool { return d.UUID == id })
		}
		if i < 0 || i >= len(devices) {
			break
		}
		kept = add(kept, devices[i])
	}
	return kept
}

// alike reports whether the cards are of one model, so that every order of CUDA's is that of the bus.
func (h Hardware) alike() bool {
	return !slices.ContainsFunc(h.cards, func(c card) bool { return c.name != h.cards[0].name })
}

func (h Hardware) all() (devices []Device) {
	for i, c := range h.cards {
		devices = c.addTo(devices, strconv.Itoa(i))
	}
	return devices
}

// pick reads a list as CUDA does: up to the first id that names no device.
// inOrder says that a number is a position in h.cards.
func (h Hardware) pick(list string, inOrder bool) (devices []Device) {
	for _, id := range ids(list) {
		found, ok := h.find(id, inOrder)
		if !ok {
			break
		}
		devices = found.addTo(devices, id)
	}
	return devices
}

// find gives the card with a number, a UUID or the start of one. That is an
// empty card where the id may be good, but nothing tells which card it means.
func (h Hardware) find(id string, inOrder bool) (_ card, ok bool) {
	i, err := strconv.Atoi(id)
	switch {
	case len(h.cards) == 0:
		return card{}, true
	case err == nil && i < len(h.cards) && inOrder:
		return h.cards[i], true
	case err == nil:
		return card{}, i < len(h.cards)
	}
	var matches []card
	for _, whole := range h.cards {
		for _, c := range append([]card{whole}, whole.instances...) {
			if strings.HasPrefix(strings.ToLower(c.uuid), strings.ToLower(id)) {
				matches = append(matches, c)
			}
		}
	}
	if len(matches) == 1 {
		return matches[0], true
	}
	return card{}, strings.HasPrefix(id, "MIG-GPU-") // the older form, which newer drivers take but do not list
}

// ids splits a list, and ends it at a word that people and schedulers write for no device.
func ids(list string) (found []string) {
	for id := range strings.SplitSeq(list, ",") {
		id = strings.TrimSpace(id)
		if id == "" || id[0] == '-' || slices.Contains([]string{"nodevfiles", "none", "void", "all"}, strings.ToLower(id)) {
			break
		}
		found = append(found, id)
	}
	return found
}

// addTo adds the card under an id. One that MIG has split can be used only by its instances.
func (c card) addTo(devices []Device, id string) []Device {
	if len(c.instances) == 0 {
		return add(devices, Device{ID: id, UUID: c.uuid, name: c.name, sysfs: c.sysfs})
	}
	for _, instance := range c.instances {
		devices = instance.addTo(devices, instance.uuid)
	}
	return devices
}

func add(devices []Device, d Device) []Device {
	if d.in(devices) {
		return devices
	}
	return append(devices, d)
}

// Within leaves out the devices that another set lacks. whose says where that one comes from.
func (s Set) Within(other Set, whose string) Set {
	kept := slices.DeleteFunc(slices.Clone(s.Devices), func(d Device) bool { return !d.in(other.Devices) })
	if len(kept) < len(s.Devices) {
		s.Devices = kept
		s.Source += ", within " + whose + " " + other.Source
	}
	return s
}

// Confine changes a command's variables so that it sees only some devices of the set, which have
// these ids. It overrides each variable that could make the ids mean other devices.
func (s Set) Confine(vars environ.Vars, ids []string) {
	list := strings.Join(ids, ",")
	inner := list
	if s.amd {
		positions := make([]string, len(ids))
		for i := range ids {
			positions[i] = strconv.Itoa(i)
		}
		vars[rocr] = list
		inner = strings.Join(positions, ",")
	} else if vars[rocr] != "" { // Slurm sets it beside NVIDIA's cards too
		vars[rocr] = list
	}
	vars[cuda], vars[hip] = inner, inner
	delete(vars, ordinal)
	delete(vars, order)
	if s.order != "" {
		vars[order] = s.order
	}
}

// Hide changes a command's variables so that it sees no device.
func Hide(vars environ.Vars) {
	vars[cuda], vars[rocr], vars[hip] = "", "", ""
	delete(vars, ordinal)
}
