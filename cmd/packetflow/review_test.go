package main

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/sshd"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestReviewOnTheBoxAndHere(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: obedient, Proxy: true})
	w.Write(filepath.Join(w.Root, "greeting.txt"), "only the box says this\n")
	agentSize := size(t, build.Agent(t))
	if sent := w.Link.Stats().Up; sent > agentSize/10 {
		t.Fatalf("%d bytes were sent before the first run", sent)
	}

	first := w.OK("workflows", "run", "--computer", "gpu-box", "review")
	expect(t, first, 0, "builtin", "gpu-box", w.Root, w.Git(w.Root, "rev-parse", "--short=10", "HEAD"), "scripted/model",
		"review completed", "5 jobs", "990 tokens")
	if !strings.Contains(first.Stdout, "only the box says this") || !strings.Contains(first.Stdout, "HOME="+w.Box.Home) {
		t.Errorf("the tools did not work on the box: %v", first)
	}
	if strings.Count(first.Stderr, "uploading the agent") != 1 {
		t.Errorf("want one word of the upload: %v", first)
	}

	before := w.Link.Stats()
	second := world.JSON[api.Run](w, "workflows", "run", "review", "--computer", "gpu-box")
	after := w.Link.Stats()
	if second.Status != api.Completed || second.Stats.Tools.ByName["read_file"] != 4 {
		t.Errorf("the second run: %+v", second)
	}
	if before.Up < agentSize/10 || after.Up-before.Up > agentSize/50 || after.Connections != before.Connections {
		t.Errorf("want one upload and no new connection; the link was at %+v and then %+v", before, after)
	}

	local := world.JSON[api.Run](w, "workflows", "run", "review")
	result := string(local.Result)
	if local.Computer != "local" || !strings.Contains(result, "hello") || strings.Contains(result, "only the box") {
		t.Errorf("the local run: %+v", local)
	}

	expectNoKey(t, w, second, local)
}

// expectNoKey searches events, files and the daemons' environments. The jobs'
// environments are in their events, since each reviewer ran env.
func expectNoKey(t *testing.T, w *world.World, runs ...api.Run) {
	t.Helper()
	check := func(where, text string) {
		if strings.Contains(text, world.Key) {
			t.Errorf("the key is in %s", where)
		}
	}
	for _, run := range runs {
		for _, job := range run.Jobs {
			events := w.OK("jobs", "logs", "--json", job.ID).Stdout
			check("the events of "+job.Label, events)
			if !strings.Contains(events, "PATH=") {
				t.Errorf("the events of %s show no environment", job.Label)
			}
		}
	}
	for pid, args := range w.Processes() {
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		check("the process "+args, args+string(env))
	}
	w.OK("controller", "stop")
	for _, home := range []string{w.Home, w.Box.Dir} {
		_ = filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				data, _ := os.ReadFile(path)
				check(path, string(data))
			}
			return nil
		})
	}
}

func TestTheAgentIsSmall(t *testing.T) {
	t.Parallel()
	if got := size(t, build.Agent(t)); got > 10_000_000 {
		t.Errorf("the stripped agent has %d bytes", got)
	}
}

func TestAChangedHostKeyIsRefused(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	w.OK("controller", "stop")
	// Another key in the registry is the same, to the laptop, as another on the box.
	other, err := sshd.NewKey(filepath.Join(t.TempDir(), "key"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(w.State, "computers.json")
	registry, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	w.Write(path, strings.ReplaceAll(string(registry), strings.Fields(w.Box.HostKey)[1],
		base64.StdEncoding.EncodeToString(other.PublicKey().Marshal())))

	expect(t, w.Run("workflows", "run", "--computer", "gpu-box", "survey"), 3,
		w.Box.Fingerprint, ssh.FingerprintSHA256(other.PublicKey()), "computers edit gpu-box --fingerprint "+w.Box.Fingerprint)
	expect(t, w.Run("doctor", "--computer", "gpu-box"), 3, w.Box.Fingerprint)
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) > 0 {
		t.Errorf("runs were started: %+v", runs)
	}
	expect(t, w.Run("computers", "edit", "gpu-box", "--fingerprint", w.Box.Fingerprint), 0, "Changed gpu-box: fingerprint")
	w.OK("computers", "status", "gpu-box")
}
