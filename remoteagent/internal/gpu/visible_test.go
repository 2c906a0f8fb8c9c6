package gpu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
)

const (
	threeCards = `GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa110000-0000-0000-0000-000000000000)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-aa220000-0000-0000-0000-000000000000)
GPU 2: NVIDIA A100-SXM4-40GB (UUID: GPU-bb330000-0000-0000-0000-000000000000)`
	splitCard = `GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa11)
  MIG 3g.20gb     Device  0: (UUID: MIG-c1)
  MIG 3g.20gb     Device  1: (UUID: MIG-c2)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-aa22)`
	mixedCards = "GPU 0: Quadro P400 (UUID: GPU-aa11)\nGPU 1: NVIDIA RTX 4090 (UUID: GPU-aa22)"
)

// nvidia is a machine whose nvidia-smi prints a listing, or with none is not installed.
func nvidia(t *testing.T, listing string) Machine {
	return Machine{Root: t.TempDir(), Query: func(context.Context, string, ...string) (string, error) {
		if listing == "" {
			return "", jobs.Errorf(jobs.CodeNotFound, "no such program")
		}
		return listing, nil
	}}
}

// amd is a machine with a CPU, a card that is kept from us, and three cards whose ids end in 1 to 3.
func amd(t *testing.T) Machine {
	m := nvidia(t, "")
	put := func(path, text string) {
		path = filepath.Join(m.Root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	put("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n")
	for n := range 4 {
		put(fmt.Sprintf("sys/class/kfd/kfd/topology/nodes/%d/properties", n+1),
			fmt.Sprintf("cpu_cores_count 0\nsimd_count 416\ndrm_render_minor %d\nunique_id %d\n", 128+n, n))
		if n > 0 {
			put(fmt.Sprint("dev/dri/renderD", 128+n), "")
			put(fmt.Sprintf("sys/class/drm/renderD%d/device/mem_info_vram_used", 128+n), fmt.Sprintln(n<<30))
		}
	}
	return m
}

func varsOf(pairs string) environ.Vars {
	return environ.Parse(strings.Fields(strings.NewReplacer("CUDA=", cuda+"=", "ROCR=", rocr+"=", "HIP=", hip+"=").Replace(pairs)))
}

func visible(t *testing.T, m Machine, pairs string) Set {
	return m.Probe(t.Context()).Visible(varsOf(pairs))
}

func idsOf(devices []Device) []string { return (&Lease{claim: claim{Has: devices}}).IDs() }

func TestWhatIsVisibleAndWhatAJobThenSees(t *testing.T) {
	bare, three, split, rocm := nvidia(t, ""), nvidia(t, threeCards), nvidia(t, splitCard), amd(t)
	for _, c := range []struct {
		on Machine
		// sees is the variables of a job that has the last device.
		vars, ids, sees string
	}{
		{bare, "", "", ""},
		{bare, "CUDA=", "", ""},
		{bare, "CUDA=-1", "", ""},
		{bare, "CUDA=NoDevFiles", "", ""},
		{bare, "CUDA=7,GPU-x,7,", "7 GPU-x", "CUDA=GPU-x HIP=GPU-x"},
		{bare, "CUDA=2,3 ROCR=2,3 GPU_DEVICE_ORDINAL=2,3", "2 3", "CUDA=3 HIP=3 ROCR=3"},
		{bare, "ROCR=4,5", "4 5", "CUDA=0 HIP=0 ROCR=5"},
		{three, "", "0 1 2", "CUDA=2 HIP=2 CUDA_DEVICE_ORDER=PCI_BUS_ID"},
		{three, "CUDA=", "", ""},
		{three, "CUDA=1 CUDA_DEVICE_ORDER=PCI_BUS_ID", "1", "CUDA=1 HIP=1 CUDA_DEVICE_ORDER=PCI_BUS_ID"},
		{three, "CUDA=2,0,9,1", "2 0", "CUDA=0 HIP=0"},
		{three, "CUDA=0,GPU-aa11,GPU-BB,GPU-aa,1", "0 GPU-BB", "CUDA=GPU-BB HIP=GPU-BB"},
		{split, "", "MIG-c1 MIG-c2 1", "CUDA=1 HIP=1 CUDA_DEVICE_ORDER=PCI_BUS_ID"},
		{split, "CUDA=MIG-c2,0", "MIG-c2 MIG-c1", "CUDA=MIG-c1 HIP=MIG-c1"},
		{split, "CUDA=MIG-GPU-aa11/1/0", "MIG-GPU-aa11/1/0", "CUDA=MIG-GPU-aa11/1/0 HIP=MIG-GPU-aa11/1/0"},
		{rocm, "", "0 1 2", "CUDA=0 HIP=0 ROCR=2"},
		{rocm, "CUDA=1", "1", "CUDA=0 HIP=0 ROCR=1"},
		{rocm, "ROCR=1,2 HIP=1 CUDA=0", "2", "CUDA=0 HIP=0 ROCR=2"},
		{rocm, "ROCR=1,2 CUDA=1,2 GPU_DEVICE_ORDINAL=1,2", "1 2", "CUDA=0 HIP=0 ROCR=2"},
		{rocm, "ROCR=GPU-0000000000000002,1,3", "GPU-0000000000000002", "CUDA=0 HIP=0 ROCR=GPU-0000000000000002"},
	} {
		set := visible(t, c.on, c.vars)
		ids := idsOf(set.Devices)
		if strings.Join(ids, " ") != c.ids || set.Source == "" {
			t.Errorf("with %q: got %q (%s), want %q", c.vars, ids, set.Source, c.ids)
		}
		if len(ids) == 0 {
			continue
		}
		vars := varsOf(c.vars + " CUDA=9 HIP=9 GPU_DEVICE_ORDINAL=9 CUDA_DEVICE_ORDER=FASTEST_FIRST") // as a step's env may add
		set.Confine(vars, ids[len(ids)-1:])
		if !slices.Equal(vars.List(), varsOf(c.sees).List()) {
			t.Errorf("with %q a job sees %q, want %q", c.vars, vars.List(), c.sees)
		}
	}
}

func TestOneDeviceIsKnownByAllItsNames(t *testing.T) {
	three, mixed, bare := nvidia(t, threeCards), nvidia(t, mixedCards), nvidia(t, "")
	first := func(m Machine, pairs string) Device { return visible(t, m, pairs).Devices[0] }
	otherCgroup := nvidia(t, "GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-cc44)")
	for name, c := range map[string]struct {
		a, b Device
		same bool
	}{
		"a number and a UUID":         {first(three, "CUDA=1"), first(three, "CUDA=GPU-aa22"), true},
		"while the driver is silent":  {first(three, "CUDA=1"), first(bare, "CUDA=1"), true},
		"two numbers":                 {first(three, "CUDA=1"), first(three, ""), false},
		"two allocations, by driver":  {first(three, "CUDA=0 SLURM_JOB_ID=1"), first(otherCgroup, "CUDA=0 SLURM_JOB_ID=2"), false},
		"two allocations, by number":  {first(bare, "CUDA=0 SLURM_JOB_ID=1"), first(bare, "CUDA=0 SLURM_JOB_ID=2"), false},
		"inside and outside Slurm":    {first(three, "CUDA=0 SLURM_JOB_ID=1"), first(three, ""), true},
		"mixed cards in order of bus": {first(mixed, "CUDA=1 CUDA_DEVICE_ORDER=PCI_BUS_ID"), first(mixed, "CUDA=GPU-aa22"), true},
	} {
		if c.a.is(c.b) != c.same {
			t.Errorf("%s: %+v and %+v", name, c.a, c.b)
		}
	}
	if guessed := first(mixed, "CUDA=0"); guessed.UUID != "" {
		t.Errorf("CUDA puts the fastest card first, and it was taken to be %s", guessed.UUID)
	}
	narrowed := visible(t, three, "CUDA=0,1").Within(visible(t, three, "CUDA=GPU-aa22,2"), "Slurm's")
	if ids := idsOf(narrowed.Devices); !slices.Equal(ids, []string{"1"}) || !strings.Contains(narrowed.Source, "within Slurm's") {
		t.Errorf("got %q (%s)", ids, narrowed.Source)
	}
}

func TestASilentDriverIsNamed(t *testing.T) {
	m := Machine{Root: t.TempDir(), Query: func(context.Context, string, ...string) (string, error) {
		return "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 550.1", errors.New("exit status 18")
	}}
	if set := visible(t, m, ""); len(set.Devices) > 0 || !strings.HasSuffix(set.Source, "version mismatch") {
		t.Errorf("got %+v", set)
	}
}

func TestLoads(t *testing.T) {
	set := visible(t, nvidia(t, mixedCards), "")
	nvidia(t, "GPU-aa22, 9000, 24564, [N/A]\nGPU-aa11, 3, 2048, 7").Measure(t.Context(), set)
	if a, b := set.Devices[0].load, set.Devices[1].load; a != (jobs.GPULoad{UsedMiB: 3, TotalMiB: 2048, Percent: 7}) || b.UsedMiB != 9000 {
		t.Errorf("got %+v and %+v", a, b)
	}
	m := amd(t)
	set = visible(t, m, "ROCR=1")
	m.Measure(t.Context(), set)
	if load := set.Devices[0].load; load.UsedMiB != 2048 {
		t.Errorf("got %+v", load)
	}
}
