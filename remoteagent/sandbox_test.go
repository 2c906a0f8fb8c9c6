package remoteagent_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
)

func TestReadOnlyJob(t *testing.T) {
	a := newComputer(t).start("a")
	write(t, a.root+"/file", "kept")
	for _, command := range []string{
		"echo x >file", "touch new", "rm file", "mkdir dir", `mv file "$TMPDIR"`, `touch ~/.bashrc`,
		`ln -s "$PWD/file" "$TMPDIR/link" && echo x >"$TMPDIR/link"`, "touch ~/.packetflow/config.toml",
	} {
		a.run(a.shell(command)).want(t, jobs.Failed, jobs.CodeExit, "")
	}
	a.run(a.shell(`set -e; cd "$TMPDIR"; mkdir a; echo x >a/f; mv a/f ~/.cache/f; echo x >/dev/null; cat ~/.cache/f`)).wantSummary(t, "x\n")

	// Neither a cache nor a grant opens the root or the state that it holds.
	spec := a.shell(`touch ~/scratch/ok && ! touch new ~/.packetflow/x`)
	spec.Env.Set, spec.Permissions.Writable = []string{"XDG_CACHE_HOME=" + a.home}, []string{"~"}
	a.run(spec).wantSummary(t, "")
	if got := a.run(a.shell("ls; cat file; ls ~/.packetflow")); got.Summary != "file\nkeptagent\n" {
		t.Errorf("left: %q", got.Summary)
	}
}

func TestJobCannotCommandTheAgent(t *testing.T) {
	a := newComputer(t).start("a")
	o := a.run(a.shell(fmt.Sprintf("%q bridge --state-dir %q --build a --marker reached", build.Agent(t), a.state)))
	if o.want(t, jobs.Failed, jobs.CodeExit, ""); o.Summary != "" {
		t.Errorf("the bridge printed %q", o.Summary)
	}
}

func TestNetworkPermission(t *testing.T) {
	a := newComputer(t).start("a")
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	for _, protocol := range []string{"tcp", "udp"} {
		for permission, status := range map[jobs.Permission]jobs.Status{jobs.Allow: jobs.Completed, jobs.Deny: jobs.Failed} {
			spec := a.shell(fmt.Sprintf("echo x >/dev/%s/127.0.0.1/%d", protocol, server.Addr().(*net.TCPAddr).Port))
			spec.Model.Name, spec.Permissions.Network = rig.Need(t, "bash"), permission
			if o := a.run(spec); o.Status != status || (o.text(jobs.EventDenied) != "") != (permission == jobs.Deny) {
				t.Errorf("%s, %s: %+v, %v", protocol, permission, o.Result, o.Error)
			}
		}
	}
}

func TestQuestions(t *testing.T) {
	a := newComputer(t).start("a")
	ask := func(refuse string) (o outcome, asked []string) {
		spec := a.shell("echo x >>file")
		spec.Workspace.Mode = jobs.ModeCheckout
		spec.Permissions = jobs.Permissions{Shell: jobs.Ask, Write: jobs.Ask, Network: jobs.Ask}
		o = a.follow(a.request(spec), func(e jobs.Event) {
			if e.Question != nil {
				asked = append(asked, e.Question.Action)
				allowed := e.Question.Action != refuse
				must(t, a.Answer(a.ctx, spec.ID, jobs.Answer{Question: e.Seq, Allowed: allowed}))
				must(t, a.Answer(a.ctx, spec.ID, jobs.Answer{Question: e.Seq, Allowed: !allowed}))
			}
		})
		return o, asked
	}
	o, asked := ask("")
	if o.wantSummary(t, ""); !slices.Equal(asked, []string{"shell", "write", "network"}) {
		t.Errorf("asked %q", asked)
	}
	for _, action := range []string{"shell", "write"} {
		o, _ = ask(action)
		if o.want(t, jobs.Failed, jobs.CodeFailed, action+" permission denied"); !strings.Contains(o.text(jobs.EventDenied), action) {
			t.Errorf("events: %+v", o.events)
		}
	}
	if got := read(a.root + "/file"); got != "x\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestTheSandboxIsTurnedOffOnlyWithThePermission(t *testing.T) {
	a := newComputer(t).start("a")
	unconfined := func(permission jobs.Permission, settings ...string) outcome {
		spec := a.shell("touch ~/anywhere")
		spec.Env.Set, spec.Permissions.Unconfined = settings, permission
		return a.run(spec)
	}
	unconfined(jobs.Allow).want(t, jobs.Failed, jobs.CodeExit, "the sandbox keeps commands from writing")
	unconfined(jobs.Deny, "PACKETFLOW_SANDBOX=off").want(t, jobs.Failed, jobs.CodeFailed, "unconfined permission denied")
	unconfined(jobs.Allow, "PACKETFLOW_SANDBOX=off").wantSummary(t, "")
}
