// Package gpu finds the devices that a job may use, and leases them so that no
// two jobs on a machine have the same one, whichever agents run those jobs.
package gpu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Machine is where devices are looked for.
type Machine struct {
	// Query returns what a program prints. It fails with jobs.CodeNotFound if there is no such program.
	Query func(ctx context.Context, program string, args ...string) (string, error)
	// Root holds sys and dev.
	Root string
}

// Hardware is what the drivers know.
type Hardware struct {
	// cards are in the driver's order, which for NVIDIA is that of the PCI bus.
	cards []card
	amd   bool
	// fault is why nvidia-smi, which is installed, listed nothing.
	fault error
}

// card is one physical GPU.
type card struct {
	uuid, name string
	// instances are the parts that MIG has split it into.
	instances []card
	// sysfs is the folder in which AMD's driver describes it.
	sysfs string
}

// Probe lists NVIDIA's cards, or if there are none AMD's. Under Slurm's cgroups
// both drivers show only an allocation's own, numbered from zero.
func (m Machine) Probe(ctx context.Context) Hardware {
	listing, err := m.Query(ctx, "nvidia-smi", "-L")
	found := Hardware{cards: parseListing(listing)}
	if len(found.cards) > 0 {
		return found
	}
	if jobs.CodeOf(err) != jobs.CodeNotFound {
		line, _, _ := strings.Cut(listing, "\n")
		found.fault = err
		if line != "" {
			found.fault = errors.New(jobs.Clip(line, 200))
		}
	}
	found.cards = m.amdCards()
	found.amd = len(found.cards) > 0
	return found
}

// parseListing reads lines such as "GPU 0: NVIDIA A100 (UUID: GPU-5d5b...)",
// and under those "  MIG 3g.20gb  Device 0: (UUID: MIG-c738...)".
func parseListing(listing string) (cards []card) {
	for line := range strings.Lines(listing) {
		head, uuid, ok := strings.Cut(strings.TrimSpace(line), "(UUID: ")
		uuid = strings.TrimSuffix(uuid, ")")
		words := strings.Fields(head)
		switch {
		case !ok || len(words) < 2:
		case words[0] == "GPU":
			cards = append(cards, card{uuid: uuid, name: strings.Join(words[2:], " ")})
		case words[0] == "MIG" && len(cards) > 0:
			whole := &cards[len(cards)-1]
			whole.instances = append(whole.instances, card{uuid: uuid, name: whole.name + " MIG " + words[1]})
		}
	}
	return cards
}

// amdCards reads the topology that ROCm's runtime reads. Its order is that of
// ROCR_VISIBLE_DEVICES, which the order of rocm-smi need not be.
func (m Machine) amdCards() (cards []card) {
	for node := 0; ; node++ {
		dir := filepath.Join(m.Root, "sys/class/kfd/kfd/topology/nodes", strconv.Itoa(node))
		if _, err := os.Stat(dir); err != nil {
			return withoutSharedIDs(cards)
		}
		properties := readText(dir, "properties")
		render := fmt.Sprint("renderD", property(properties, "drm_render_minor"))
		if property(properties, "simd_count") == 0 || !canOpen(filepath.Join(m.Root, "dev/dri", render)) {
			continue // a CPU, or a device that a cgroup or its mode keeps from us
		}
		found := card{sysfs: filepath.Join(m.Root, "sys/class/drm", render, "device")}
		found.name = readText(found.sysfs, "product_name")
		if id := property(properties, "unique_id"); id != 0 {
			found.uuid = fmt.Sprintf("GPU-%016x", id)
		}
		cards = append(cards, found)
	}
}

// withoutSharedIDs drops an id that several partitions of one card have, since it tells none of them apart.
func withoutSharedIDs(cards []card) []card {
	count := map[string]int{}
	for _, c := range cards {
		count[c.uuid]++
	}
	for i, c := range cards {
		if count[c.uuid] > 1 {
			cards[i].uuid = ""
		}
	}
	return cards
}

func property(properties, name string) uint64 {
	_, rest, _ := strings.Cut("\n"+properties, "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseUint(value, 10, 64)
	return n
}

func canOpen(device string) bool {
	file, err := os.OpenFile(device, os.O_RDWR, 0)
	return err == nil && file.Close() == nil
}

// readText is empty for a file that cannot be read.
func readText(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

// Measure sets the load of those devices whose driver tells it.
func (m Machine) Measure(ctx context.Context, set Set) {
	var table string
	if !set.amd {
		// Without an answer, any device is as good as another.
		table, _ = m.Query(ctx, "nvidia-smi", "--query-gpu=uuid,memory.used,memory.total,utilization.gpu", "--format=csv,noheader,nounits")
	}
	for i := range set.Devices {
		d := &set.Devices[i]
		load := jobs.GPULoad{}
		if d.sysfs != "" {
			load.UsedMiB = number(readText(d.sysfs, "mem_info_vram_used")) >> 20
			load.TotalMiB = number(readText(d.sysfs, "mem_info_vram_total")) >> 20
			load.Percent = number(readText(d.sysfs, "gpu_busy_percent"))
		}
		for line := range strings.Lines(table) {
			if cells := strings.Split(line, ","); len(cells) == 4 && cells[0] == d.UUID {
				load = jobs.GPULoad{UsedMiB: number(cells[1]), TotalMiB: number(cells[2]), Percent: number(cells[3])}
			}
		}
		d.load = load
	}
}

// number is zero for what is none, such as "[N/A]".
func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}
