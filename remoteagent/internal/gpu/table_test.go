package gpu

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func request(label string, count int, list string) Request {
	return Request{
		GPUClaim: jobs.GPUClaim{Label: label, Count: count}, Set: Hardware{}.Visible(varsOf("CUDA=" + list)),
		Measure: func(context.Context, Set) {}, Waits: func(string) {},
	}
}

func acquire(t *testing.T, table *Table, req Request) *Lease {
	t.Helper()
	req.Waits = func(what string) { t.Fatalf("%s waits for %s", req.Label, what) }
	lease, err := table.Acquire(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

// enqueue returns once the job waits for what is wanted. Its lease comes later, or nil if ctx ends.
func enqueue(ctx context.Context, t *testing.T, table *Table, req Request, want string) <-chan *Lease {
	t.Helper()
	told, granted := make(chan string, 100), make(chan *Lease, 1)
	req.Waits = func(what string) { told <- what }
	go func() {
		lease, _ := table.Acquire(ctx, req)
		granted <- lease
	}()
	select {
	case what := <-told:
		if what != want {
			t.Fatalf("%s waits for %q, want %q", req.Label, what, want)
		}
	case <-granted:
		t.Fatalf("%s did not wait", req.Label)
	}
	return granted
}

// summary gives the holder of each device, and then the queue.
func summary(t *testing.T, table *Table, list string) string {
	t.Helper()
	report, err := table.Report(t.Context(), request("", 0, list).Set)
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, device := range report.Devices {
		if device.Holder != nil {
			words = append(words, device.ID+"="+device.Holder.Label)
		}
	}
	for _, claim := range report.Waiting {
		words = append(words, claim.Label)
	}
	return strings.Join(words, " ")
}

func TestAJobThatNeedsTwoIsNotStarved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ours, theirs := &Table{Dir: dir}, &Table{Dir: dir}
	first := acquire(t, ours, request("first", 1, "0,1"))
	big := enqueue(t.Context(), t, theirs, request("big", 2, "0,1"), "2 GPUs: 1 of 2 in use")
	leaving, leave := context.WithCancel(t.Context())
	left := enqueue(leaving, t, ours, request("leaver", 1, "0,1"), "1 GPU: 1 of 2 in use, 1 job ahead")
	small := enqueue(t.Context(), t, theirs, request("small", 1, "0,1"), "1 GPU: 1 of 2 in use, 2 jobs ahead")
	// Nobody ahead of this one could use device 2.
	acquire(t, ours, request("apart", 1, "1,2")).Release()
	leave()
	if <-left != nil || summary(t, ours, "0,1") != "0=first big small" {
		t.Fatal(summary(t, ours, "0,1"))
	}
	first.Release()
	both := <-big
	if got := summary(t, ours, "0,1"); got != "0=big 1=big small" {
		t.Fatal(got)
	}
	both.Release()
	(<-small).Release()
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("more than the guard is left: %v", entries)
	}
}

func TestTheLeastUsedDevicesAreTaken(t *testing.T) {
	t.Parallel()
	req := request("job", 2, "0,1,2,3,4")
	req.Measure = func(_ context.Context, set Set) {
		for i, load := range []jobs.GPULoad{{UsedMiB: 9000}, {UsedMiB: 12}, {Percent: 90}, {UsedMiB: 5}, {}} {
			set.Devices[i].load = load
		}
	}
	table := &Table{Dir: t.TempDir()}
	for _, want := range [][]string{{"1", "3"}, {"2", "4"}} {
		lease := acquire(t, table, req)
		defer lease.Release()
		if !slices.Equal(lease.IDs(), want) {
			t.Errorf("got %q, want %q", lease.IDs(), want)
		}
	}
}

func TestMoreThanThereAreIsRefused(t *testing.T) {
	_, err := (&Table{Dir: t.TempDir()}).Acquire(t.Context(), request("job", 3, "0,1"))
	if jobs.CodeOf(err) != jobs.CodeInvalid || !strings.Contains(err.Error(), "has 2 (CUDA_VISIBLE_DEVICES=0,1)") {
		t.Fatal(err)
	}
}

func TestADeadAgentsDeviceWaitsForItsProcesses(t *testing.T) {
	t.Parallel()
	req := request("dead", 1, "0")
	req.Mark = rand.Text()
	survivor := exec.Command(rig.Need(t, "sleep"), "600")
	survivor.Env = []string{"PACKETFLOW_PROCESS=" + req.Mark}
	if err := survivor.Start(); err != nil {
		t.Fatal(err)
	}
	end := sync.OnceFunc(func() { _ = errors.Join(survivor.Process.Kill(), survivor.Wait()) })
	defer end()
	// This sweep ends nothing, as with a process that is stuck in the driver.
	swept := make(chan Traces, 1000)
	table := &Table{Dir: t.TempDir(), Sweep: func(dead Traces) { swept <- dead }}
	_ = acquire(t, table, req).file.Close() // as the kernel does for a dead agent

	next := enqueue(t.Context(), t, table, request("next", 1, "0"), "1 GPU: 1 of 1 in use")
	if first, again := <-swept, <-swept; first != req.Traces || again != first || summary(t, table, "0") != "0=dead next" {
		t.Fatalf("swept %v, and the table has %s", first, summary(t, table, "0"))
	}
	end()
	(<-next).Release()
}

func TestNoDeviceIsEverShared(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), mathrand.New(mathrand.NewPCG(16, 0))
	agents := []*Table{{Dir: dir}, {Dir: dir}}
	var users sync.Map
	var all sync.WaitGroup
	for i := range 16 {
		table, req := agents[i/12], request(fmt.Sprint(i), 1+random.IntN(2), []string{"0,1,2,3", "1,2", "3,2,0"}[random.IntN(3)])
		all.Go(func() {
			lease, err := table.Acquire(t.Context(), req)
			if err != nil || len(lease.IDs()) != req.Count {
				t.Errorf("job %d: %v", i, err)
				return
			}
			defer lease.Release()
			for _, id := range lease.IDs() {
				if other, shared := users.LoadOrStore(id, i); shared {
					t.Errorf("jobs %d and %d both have device %s", other, i, id)
				}
				defer users.Delete(id)
			}
			time.Sleep(5 * time.Millisecond)
		})
	}
	all.Wait()
}
