package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const storedHomes = "../../testdata/state"

var recordState = flag.String("record", "", "the name of a new folder in testdata/state, for TestRecordAStoredHome")

// reading is a command, and what it printed when the home was stored.
type reading struct {
	Args   []string        `json:"args"`
	Output json.RawMessage `json:"output"`
}

// Each stored home must open, and print all that it did then. Fields may be added.
func TestEveryStoredHomeOpensWhole(t *testing.T) {
	t.Parallel()
	homes, _ := filepath.Glob(storedHomes + "/*")
	if len(homes) == 0 {
		t.Fatal("no home is stored")
	}
	for _, home := range homes {
		t.Run(filepath.Base(home), func(t *testing.T) {
			w := world.New(t, world.Options{NoBox: true})
			for _, name := range storedFiles {
				w.Write(filepath.Join(w.State, name), readFile(t, home, name))
			}
			var readings []reading
			if err := json.Unmarshal([]byte(readFile(t, home, "readings.json")), &readings); err != nil || len(readings) == 0 {
				t.Fatalf("%d readings: %v", len(readings), err)
			}
			for _, r := range readings {
				now := world.JSON[json.RawMessage](w, r.Args...)
				expectKept(t, strings.Join(r.Args, " ")+": ", gjson.ParseBytes(r.Output), gjson.ParseBytes(now))
			}
			for _, run := range world.JSON[[]api.RunSummary](w, "workflows", "runs", "--all") {
				if run.CostUSD.Known && filepath.Base(home) == "format-1" {
					t.Errorf("run %s has a cost, which the first release did not count", run.ID)
				}
			}
		})
	}
}

var storedFiles = []string{"config.toml", "computers.json", "state.db"}

func expectKept(t *testing.T, path string, then, now gjson.Result) {
	t.Helper()
	switch {
	case then.IsArray() && now.IsArray() && len(then.Array()) == len(now.Array()), then.IsObject() && now.IsObject():
		then.ForEach(func(key, value gjson.Result) bool {
			expectKept(t, path+"."+key.String(), value, now.Get(gjson.Escape(key.String())))
			return true
		})
	case !now.Exists() || then.Type != now.Type || then.String() != now.String():
		t.Errorf("%s was %s, and is %s", path, then.Raw, now.Raw)
	}
}

// TestRecordAStoredHome makes a home with each kind of record, and stores it
// if -record names a folder. docs/contributing.md says when to.
func TestRecordAStoredHome(t *testing.T) {
	if *recordState == "" {
		t.Skip("-record names no folder")
	}
	w := world.New(t, world.Options{Script: chatty, Config: "[limits]\ntranscript_days = 0\n"})
	workflow(w, "retried",
		"allow_write = true\n"+shell(`echo $PACKETFLOW_ATTEMPT > attempt`)+judgedBy("shell", "sh", "grep -q 2 attempt", 1)+
			then("read")+`prompt = 'call read_file {"path": "greeting.txt"}'`)
	workflow(w, "failing", shell("echo no >&2; exit 3"))
	w.Write("typed.js",
		`export const meta = {name: "typed", description: "A script"}; log("begun"); return {said: await agent("hello"), args}`)
	w.OK("workflows", "run", "--computer", world.Computer, "retried")
	w.OK("workflows", "run", "--computer", world.Computer, "typed.js", "--args", `{"n": 1}`)
	expect(t, w.Run("workflows", "run", "--computer", world.Computer, "failing"), 1)
	talk := talkOn(t, w, world.Computer)
	if _, err := talk.Follow(t.Context(), talk.begin(api.Say{Text: "hello"}), func(api.TurnUpdate) {}); err != nil {
		t.Fatal(err)
	}
	w.OK("controller", "stop")

	commands := [][]string{{"computers", "list"}, {"workflows", "runs", "--all"}, {"jobs", "list", "--all", "--children"}}
	for _, summary := range world.JSON[[]api.RunSummary](w, "workflows", "runs") {
		commands = append(commands, []string{"workflows", "show", summary.ID})
	}
	for _, job := range world.JSON[[]api.Job](w, "jobs", "list", "--children") {
		if strings.HasPrefix(job.ID, "job_") {
			commands = append(commands, []string{"jobs", "logs", job.ID})
		}
	}
	var readings []string
	for _, args := range commands {
		line, err := json.Marshal(reading{args, world.JSON[json.RawMessage](w, args...)})
		if err != nil {
			t.Fatal(err)
		}
		readings = append(readings, string(line))
	}
	w.OK("controller", "stop")

	home, _ := filepath.Abs(filepath.Join(storedHomes, *recordState))
	if _, err := os.Stat(home); err == nil {
		t.Fatalf("%s is stored already, and a stored home never changes", home)
	}
	w.Write(filepath.Join(home, "readings.json"), fmt.Sprintf("[\n%s\n]\n", strings.Join(readings, ",\n")))
	for _, name := range storedFiles {
		w.Write(filepath.Join(home, name), readFile(t, w.State, name))
	}
}
