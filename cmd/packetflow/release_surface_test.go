package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/build"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// twoWorlds gives a world of the release, and one like it of this tree.
func twoWorlds(t *testing.T, opts world.Options) (released, current *world.World) {
	t.Helper()
	earlier := opts
	earlier.Binary = build.Release(t)
	return world.New(t, earlier), world.New(t, opts)
}

var (
	helpFlag    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( \S)?`)
	helpSection = regexp.MustCompile(`(?m)^(\w[\w ]*):\n((?:  .*\n)+)`)
)

// commandHelp is what a command's help offers.
type commandHelp struct{ members, aliases, flags []string }

// readHelp spells each flag in each of its forms, followed by " VALUE" if it takes one.
func readHelp(w *world.World, command []string) (help commandHelp) {
	for _, section := range helpSection.FindAllStringSubmatch(w.OK(append([]string{"help"}, command...)...).Stdout, -1) {
		switch heading, lines := section[1], section[2]; {
		case heading == "Aliases":
			help.aliases = strings.Split(strings.TrimSpace(lines), ", ")
		case strings.HasSuffix(heading, "Commands"):
			for line := range strings.Lines(lines) {
				help.members = append(help.members, strings.Fields(line)[0])
			}
		case strings.HasSuffix(heading, "Flags"):
			for _, flag := range helpFlag.FindAllStringSubmatch(lines, -1) {
				long := flag[2]
				if flag[3] != "" {
					long += " VALUE"
				}
				help.flags = append(help.flags, long, strings.TrimSpace(flag[1]+" "+long))
			}
		}
	}
	return help
}

func TestEveryReleasedCommandAndFlagIsKept(t *testing.T) {
	t.Parallel()
	released, current := twoWorlds(t, world.Options{NoBox: true})
	var seen []string
	var compare func(command []string)
	compare = func(command []string) {
		was, is := readHelp(released, command), readHelp(current, command)
		for _, word := range slices.Concat(was.members, was.aliases, was.flags) {
			seen = append(seen, strings.Join(append(slices.Clip(command), word), " "))
			if !slices.Contains(slices.Concat(is.members, is.aliases, is.flags), word) {
				t.Errorf("packetflow %s is gone", seen[len(seen)-1])
			}
		}
		for _, member := range was.members {
			compare(append(slices.Clip(command), member))
		}
	}
	compare(nil)
	for _, sample := range []string{"workflows run -c --computer VALUE", "workflows run --sync", "jobs logs --json", "jobs job"} {
		if !slices.Contains(seen, sample) {
			t.Errorf("the release's help was misread: it has %q", sample)
		}
	}
}

// everySetting is a config.toml with each key of the release.
const everySetting = `default_model = "box/coder"
models = {small = "box/coder"}

[providers.box]
api = "openai-chat"
base_url = "http://127.0.0.1:1/v1"
api_key_env = "BOX_KEY"
from = "computer"
concurrency = 2
context_window = 32768
max_output_tokens = 4096
idle_timeout = "5m"

[providers.editor]
api = "acp"
command = ["editor", "acp"]

[limits]
concurrent_jobs = 4
toml_agents = 17
script_agents = 100
token_budget = 1000
max_turns = 10
job_timeout = "1m"
script_timeout = "1h"
transcript_days = 7

[policy]
shell = "allow"
write = "ask"
network = "deny"
unconfined = "deny"
writable = ["~/scratch"]
ask_timeout = "1m"
tools = ["read_file", "shell"]
skills = ["migrations"]
models = ["box/*"]

[computers.local]
env = {NAME = "value"}
concurrent_jobs = 2
policy = {shell = "allow", write = "ask", network = "deny", unconfined = "deny", writable = ["~/more"]}
`

// A key that packetflow does not know is an error, so one that passes is known.
func TestEveryReleasedSettingAndExampleIsAccepted(t *testing.T) {
	t.Parallel()
	source := build.ReleaseSource(t)
	files, _ := filepath.Glob(source + "/controller/internal/config/*.go")
	var code string
	for _, file := range files {
		code += readFile(t, file)
	}
	for _, key := range captures(t, code, `toml:"(\w+)"`) {
		if !regexp.MustCompile(`\b` + key + `( = |\.|\])`).MatchString(everySetting) {
			t.Errorf("everySetting lacks the release's key %s", key)
		}
	}

	w := world.New(t, world.Options{NoBox: true, Config: everySetting})
	examples, _ := filepath.Glob(source + "/testdata/workflows/*.toml")
	scripts, _ := filepath.Glob(source + "/testdata/scripts/*.js")
	builtins, err := fs.Glob(os.DirFS(source+"/spec/builtin"), "*")
	if err != nil || len(examples) == 0 || len(scripts) == 0 || len(builtins) == 0 {
		t.Fatalf("the release's workflows were not found: %v", err)
	}
	for _, file := range builtins {
		name, _, _ := strings.Cut(file, ".")
		examples = append(examples, name)
	}
	for _, workflow := range append(examples, scripts...) {
		if limit := gjson.Get(w.OK("workflows", "validate", "--json", workflow).Stdout, "agent_limit").Int(); limit != 17 && limit != 100 {
			t.Errorf("%s has a limit of %d agents, which is not from config.toml", workflow, limit)
		}
	}
}

// expectShape holds now to each field of then, and to its type. Of an array's
// elements, one of now must match each of then.
func expectShape(t *testing.T, what string, then, now gjson.Result) {
	t.Helper()
	if !then.Exists() {
		t.Fatalf("%s: the release printed no JSON", what)
	}
	for _, loss := range shapeLosses("", then, now) {
		t.Errorf("%s: %s", what, loss)
	}
}

func shapeLosses(path string, then, now gjson.Result) (losses []string) {
	switch {
	case then.IsObject() && now.IsObject():
		for key, value := range then.Map() {
			losses = append(losses, shapeLosses(path+"."+key, value, now.Get(gjson.Escape(key)))...)
		}
	case then.IsArray() && now.IsArray():
		for _, element := range then.Array() {
			fewest := shapeLosses(path+"[]", element, now.Get("0"))
			for _, candidate := range now.Array() {
				if lost := shapeLosses(path+"[]", element, candidate); len(lost) < len(fewest) {
					fewest = lost
				}
			}
			losses = append(losses, fewest...)
		}
	case then.IsBool() && now.IsBool():
	case !now.Exists() || then.Type != now.Type || then.Type == gjson.JSON:
		losses = append(losses, path+" was "+then.Raw+", and is "+now.Raw)
	}
	return losses
}

func TestEveryReleasedCommandKeepsItsJSONAndItsExitCode(t *testing.T) {
	t.Parallel()
	released, current := twoWorlds(t, world.Options{Script: obedient})
	for _, w := range []*world.World{released, current} {
		for _, root := range []string{w.Repo, w.Root} {
			w.Write(filepath.Join(root, ".packetflow.toml"), "[worktree]\nlink = []\ncopy = []\nsetup = \"true\"\n")
		}
		workflow(w, "change", "allow_write = true\n"+shell("echo new > made.txt")+judgedBy("shell", "sh", "test -f made.txt", 1)+
			then("read")+`prompt = 'call read_file {"path": "greeting.txt"}'`)
		workflow(w, "failing", shell("exit 3"))
		workflow(w, "endless", shell(awaitGate))
		saveScript(w, "throws", `phase("One"); log("begun"); await sh("echo 1", {schema: {type: "integer"}}); oops()`)
		talk := talkOn(t, w, "")
		if _, err := talk.Follow(t.Context(), talk.begin(api.Say{Text: "hello"}), func(api.TurnUpdate) {}); err != nil {
			t.Fatal(err)
		}
	}
	// JOB stands for the first job of the latest run.
	for _, line := range []string{
		"version", "doctor -c gpu-box", "controller status", "sessions --all", "computers list", "computers status gpu-box",
		"workflows list -c gpu-box", "workflows validate change", "workflows validate throws", "workflows validate nothing",
		"workflows run -c gpu-box --budget 1M change", "workflows show last", "workflows attach last", "workflows diff last",
		"jobs list --children", "jobs show JOB", "jobs logs JOB", "workflows apply last", "workflows prune -c gpu-box",
		"workflows run -c gpu-box --reuse last change", "workflows prune -c gpu-box --yes --force",
		"workflows run failing", "workflows resume last", "workflows run throws", "workflows resume last",
		"workflows run --detach endless", "workflows stop last", "workflows attach last", "workflows stop all", "workflows runs",
		"jobs stop JOB",
		"workflows run -c nowhere failing", "workflows show wf_nothing", "workflows run --no-such-flag",
		"computers remove gpu-box", "controller stop",
	} {
		was, is := runLine(released, line), runLine(current, line)
		if was.Code != is.Code {
			t.Errorf("%s exited with %d, and now: %v", line, was.Code, is)
		}
		expectShape(t, line, gjson.Parse(was.Stdout), gjson.Parse(is.Stdout))
	}
}

// runLine runs a command with --json. Of a detached run, which may be at any
// stage, it shows the state once the first job has started.
func runLine(w *world.World, line string) world.Result {
	if before, after, found := strings.Cut(line, "JOB"); found {
		line = before + world.JSON[api.Run](w, "workflows", "show", "last").Jobs[0].ID + after
	}
	result := w.Run(append([]string{"--json"}, strings.Fields(line)...)...)
	if strings.Contains(line, "--detach") {
		w.Await("last", "the job to start", func(run api.Run) bool { return len(run.Jobs) == 1 && !run.Jobs[0].Started.IsZero() })
		result.Stdout = gjson.Get(result.Stdout, "{id,workflow,computer,status}").Raw
	}
	return result
}

func TestEveryReleasedMCPToolIsKept(t *testing.T) {
	t.Parallel()
	released, current := twoWorlds(t, world.Options{NoBox: true})
	was, is := connectMCP(t, released), connectMCP(t, current)
	if len(was.tools.Array()) == 0 {
		t.Fatal("the release offers no tools")
	}
	for _, tool := range was.tools.Array() {
		name := tool.Get("name").Str
		schema, kept := tool.Get("inputSchema"), is.tools.Get(`#(name=="`+name+`").inputSchema`)
		expectShape(t, name, schema, kept)
		for argument, about := range schema.Get("properties").Map() {
			if kind := kept.Get("properties." + argument + ".type"); kind.Raw != about.Get("type").Raw {
				t.Errorf("%s: %s had the type %s, and has %s", name, argument, about.Get("type").Raw, kind.Raw)
			}
		}
		for _, argument := range kept.Get("required").Array() {
			if !strings.Contains(schema.Get("required").Raw, argument.Raw) {
				t.Errorf("%s now requires %s", name, argument.Raw)
			}
		}
	}

	useEach := func(c *mcpClient) map[string]gjson.Result {
		script := scriptText("tool", `log("begun"); await parallel([() => sh("exit 1")]); oops()`)
		replies := map[string]gjson.Result{"Workflow": c.call("Workflow", toolArgs{"script": script})}
		run := toolArgs{"runId": replies["Workflow"].Get("runId").Str}
		for _, tool := range []string{"wait_run", "show_run", "stop_run"} {
			replies[tool] = c.call(tool, run)
		}
		replies["list_workflows"] = c.call("list_workflows", nil)
		return replies
	}
	replies := useEach(is)
	for tool, reply := range useEach(was) {
		expectShape(t, tool, reply, replies[tool])
	}
}
