package fetch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

func TestASecondFetchBringsOnlyWhatChanged(t *testing.T) {
	files := map[string]string{"big": noise(1, 3<<20+1), "empty": "", "log": noise(2, 2<<20), "same-size": "one"}
	for i := range 300 {
		files[fmt.Sprintf("d%d/%d", i%3, i)] = noise(byte(i), i)
	}
	s := newScene(t, files)
	if got := s.fetch(); !got.Complete || got.Files != len(files) || got.Received != got.Bytes || s.marks != 1 || s.calls > 50 {
		t.Errorf("%d calls and %d marks gave %+v", s.calls, s.marks, got)
	}
	s.expectTree(files)
	if info, _ := os.Stat(s.path("big")); info.Mode()&^0o755 != 0 || info.Mode()&0o100 == 0 || info.ModTime().UnixNano() != 1e18 {
		t.Errorf("the file has the mode %v and the time %v", info.Mode(), info.ModTime())
	}
	if got := s.fetch(); got.Skipped != len(files) || s.calls > 0 {
		t.Errorf("%d calls gave %+v", s.calls, got)
	}

	files["log"], files["same-size"], files["big"] = files["log"]+"more", "two", "shorter"
	for _, name := range []string{"log", "same-size", "big"} {
		s.put(name, []byte(files[name]))
	}
	must(t, os.Remove(s.path("d0/3")))
	if got := s.fetch(); got.Files-got.Skipped != 4 || got.Received > jobs.MaxOutputRead+100 {
		t.Errorf("the update is %+v", got)
	}
	s.expectTree(files)

	s.Ledgers = t.TempDir()
	if got := s.fetch(); got.Skipped != len(files) || got.Received > 0 {
		t.Errorf("with no ledger, the fetch is %+v", got)
	}
}

func TestAFetchGoesOnInTheMiddleOfAFileAndTrustsNothingOfIt(t *testing.T) {
	const size = 8 << 20
	first, second := noise(1, size), noise(2, size-5)
	for name, tamper := range map[string]func(s *scene, partial string){
		"untouched":   func(*scene, string) {},
		"damaged":     func(s *scene, partial string) { must(s.t, os.WriteFile(partial, []byte(noise(3, 2*size)), 0o600)) },
		"out of date": func(s *scene, _ string) { s.put("big", []byte(second)) },
	} {
		t.Run(name, func(t *testing.T) {
			s, cut, served := newScene(t, map[string]string{"big": first}), errors.New("cut"), 0
			s.afterRead = func(parts []jobs.OutputPart, _ []byte) []jobs.OutputPart {
				served += parts[0].Sent
				return parts
			}
			s.beforeRead = func(int) error {
				if served >= size/2 {
					return cut
				}
				return nil
			}
			if _, err := s.try(); !errors.Is(err, cut) || s.marks > 0 {
				t.Fatalf("the first fetch ended with %v and %d marks", err, s.marks)
			}
			partials, _ := filepath.Glob(filepath.Join(s.Dir, partialsPrefix+"*", "[0-9a-f]*"))
			if _, err := os.Stat(s.path("big")); err == nil || len(partials) != 1 {
				t.Fatalf("the file has its name, or the partial ones are %q", partials)
			}
			tamper(s, partials[0])
			s.beforeRead = nil
			if got := s.fetch(); name == "untouched" && got.Received > size*7/8 {
				t.Errorf("%d bytes came again", got.Received)
			}
			s.expectTree(map[string]string{"big": string(s.files["big"])})
		})
	}
}

func TestNothingOfTheUsersIsOverwrittenUnasked(t *testing.T) {
	s := newScene(t, map[string]string{"edited": "theirs", "longer": "theirs", "touched": "theirs"})
	s.fetch()
	must(t, os.WriteFile(s.path("edited"), []byte("my own"), 0o600))
	must(t, os.WriteFile(s.path("longer"), []byte("theirs, and mine"), 0o600))
	must(t, os.WriteFile(s.path("mine"), []byte("mine"), 0o600))
	must(t, os.Symlink("mine", s.path("link")))
	must(t, os.Chtimes(s.path("touched"), time.Now(), time.Now()))
	for _, name := range []string{"mine", "link", "meanwhile"} {
		s.put(name, []byte("them"))
	}
	s.beforeRead = func(int) error { return os.WriteFile(s.path("meanwhile"), []byte("just now"), 0o600) }
	got := s.fetch("kept step/edited", "kept step/link", "kept step/longer", "kept step/meanwhile", "kept step/mine")
	if got.Complete || got.Kept != 5 || s.marks > 0 {
		t.Errorf("%d marks, and %+v", s.marks, got)
	}
	s.expectTree(map[string]string{
		"edited": "my own", "longer": "theirs, and mine", "touched": "theirs", "mine": "mine", "link": "-> mine", "meanwhile": "just now",
	})

	s.beforeRead, s.Force = nil, true
	s.fetch()
	s.expectTree(map[string]string{
		"edited": "theirs", "longer": "theirs", "touched": "theirs", "mine": "them", "link": "them", "meanwhile": "them",
	})

	s.Run, s.Force = "wf_2", false
	s.put("edited", []byte("of another run"))
	s.fetch("kept step/edited")
}

func TestAFileThatChangesNeverArrivesTorn(t *testing.T) {
	const size = 1 << 20
	t.Run("once", func(t *testing.T) {
		s := newScene(t, map[string]string{"file": noise(1, size)})
		s.beforeRead = func(calls int) error {
			if calls == 2 {
				s.put("file", []byte(noise(2, size/2)))
			}
			return nil
		}
		s.fetch()
		s.expectTree(map[string]string{"file": noise(2, size/2)})
	})
	t.Run("without end, and with no sign in its stamp", func(t *testing.T) {
		s := newScene(t, map[string]string{"file": noise(0, size)})
		s.Jobs[0].Ended = false
		s.beforeRead = func(calls int) error {
			s.files["file"] = []byte(noise(byte(calls), size))
			return nil
		}
		if got := s.fetch("failed step/file"); got.Complete || s.marks > 0 {
			t.Errorf("%d marks, and %+v", s.marks, got)
		}
		s.expectTree(nil)
	})
	t.Run("a log that grows", func(t *testing.T) {
		s := newScene(t, map[string]string{"log": noise(1, size)})
		s.Jobs[0].Ended = false
		s.beforeRead = func(int) error {
			s.put("log", append(s.files["log"], "line\n"...))
			return nil
		}
		s.fetch("growing step/log")
		if got, _ := os.ReadFile(s.path("log")); len(got) < size || !strings.HasPrefix(string(s.files["log"]), string(got)) || s.marks > 0 {
			t.Errorf("%d bytes came that are not the log's start, or %d marks", len(got), s.marks)
		}
		s.beforeRead = nil
		s.fetch()
		s.expectTree(map[string]string{"log": string(s.files["log"])})
	})
}

func TestNoNameOrLinkLeadsOutOrIntoGit(t *testing.T) {
	s := newScene(t, map[string]string{
		"../../out": "x", "/abs": "x", "a//b": "x", "nul\x00": "x",
		".git/config": "1", "sub/.G\u200cit.": "2", "bare/HEAD": "3", "%2Egit/config": "4", "bad\xff": "5", partialsPrefix + "-wf_1/x": "6",
		"d/e/file": "7",
	})
	link := func(name, target string) {
		s.extra = append(s.extra, jobs.OutputEntry{Path: []byte(name), Link: []byte(target)})
	}
	link("d/e/top", "../..")
	link("latest", "d/e/file")
	link("l1", "/etc")
	link("l2", "../other")
	link("l3", "d/e/top/..")
	link("l4", ".git")
	link("d/e/top/l5", "../../x")
	link("latest", "twice")
	s.fetch(
		"failed step/../../out", "failed step//abs", "failed step/a//b", "failed step/latest", "failed step/nul\x00",
		"left_out step/d/e/top/l5", "left_out step/l1", "left_out step/l2", "left_out step/l3", "left_out step/l4",
		"renamed step/%2Egit/config~b5b69ee6", "renamed step/%2Epacketflow-partial-wf_1/x", "renamed step/bad%FF",
		"renamed step/bare/%48EAD", "renamed step/sub/%2EG\u200cit.",
	)
	s.expectTree(map[string]string{
		"%2Egit/config~b5b69ee6": "1", "sub/%2EG\u200cit.": "2", "bare/%48EAD": "3", "%2Egit/config": "4", "bad%FF": "5",
		"%2Epacketflow-partial-wf_1/x": "6", "d/e/file": "7", "d/e/top": "-> ../..", "latest": "-> d/e/file",
	})
}

func TestALinkOfTheUsersIsNotFollowedOut(t *testing.T) {
	s := newScene(t, map[string]string{"out/file": "x"})
	must(t, os.MkdirAll(s.path(""), 0o700))
	must(t, os.Symlink("../..", s.path("out")))
	s.Force = true
	s.fetch("failed step/out/file")
	s.expectTree(map[string]string{"out": "-> ../.."})
}

func TestNamesThatAFileSystemConfusesStayApart(t *testing.T) {
	outputs := []string{"s/Plot.png", "s/plot.png", "S/PLOT.PNG", "s/caf\u00e9", "s/cafe\u0301", "s/head"}
	first, taken := names{ignoresCase: true, owners: map[string]string{}}, map[string]bool{}
	for _, output := range outputs {
		name := first.choose(output)
		if taken[first.key(name)] || first.choose(output) != name || strings.HasSuffix(name, "/head") {
			t.Errorf("%q is named %q", output, name)
		}
		taken[first.key(name)] = true
	}
}

func TestAComputerThatLiesIsFoundOut(t *testing.T) {
	for want, lie := range map[string]func(s *scene){
		"cannot exist": func(s *scene) {
			s.extra = []jobs.OutputEntry{{Path: []byte("x"), OutputState: jobs.OutputState{Size: -1}}}
		},
		"listed a file": func(s *scene) { s.extra = []jobs.OutputEntry{{Path: []byte("x"), Job: 1}} },
		"make room": func(s *scene) {
			s.extra = []jobs.OutputEntry{{Path: []byte("x"), OutputState: jobs.OutputState{Size: 1 << 59}}}
		},
		"at most": func(s *scene) {
			long := make([]byte, 1<<20)
			for range 200 {
				s.extra = append(s.extra, jobs.OutputEntry{Path: long})
			}
		},
		"other pieces": func(s *scene) {
			s.afterRead = func([]jobs.OutputPart, []byte) []jobs.OutputPart { return []jobs.OutputPart{{Sent: 1 << 30}} }
		},
		"did not match its hash": func(s *scene) {
			s.afterRead = func(parts []jobs.OutputPart, buffer []byte) []jobs.OutputPart {
				buffer[0]++
				return parts
			}
		},
		"went away": func(s *scene) {
			s.beforeRead = func(int) error {
				clear(s.files)
				return nil
			}
		},
	} {
		s := newScene(t, map[string]string{"file": "text"})
		lie(s)
		got, err := s.try()
		if _, statErr := os.Stat(s.path("file")); !errors.Is(statErr, fs.ErrNotExist) || s.marks > 0 {
			t.Errorf("%s: the file came, or %d marks", want, s.marks)
		}
		if said := fmt.Sprint(err, got.Notes); !strings.Contains(said, want) || err == nil && got.Complete {
			t.Errorf("%s: got %s", want, said)
		}
	}
}

func TestOutputsThatAreMissingAreNoSuccess(t *testing.T) {
	s := newScene(t, nil)
	s.Jobs[0].Count = 2
	if _, err := s.try(); !errors.Is(err, ErrNothing) {
		t.Errorf("with no files: %v", err)
	}
	if _, err := os.Stat(s.Dir); err == nil {
		t.Error("the folder was made")
	}
	s.put("one", nil)
	s.fetch("failed step")
}

// The link delivers in order, so whatever is awaited stands in front of a cancel's answer.
func TestThePaceFillsALinkAndQueuesLittleOnIt(t *testing.T) {
	const roundTrip = 50 * time.Millisecond
	for _, rate := range []float64{1e6, 12e6, 100e6} {
		synctest.Test(t, func(t *testing.T) {
			p, began := newPace(), time.Now()
			p.timed(roundTrip)
			free, sent, queue := began, 0, time.Duration(0)
			for time.Since(began) < 20*time.Second {
				size := p.batchSize()
				done := p.take(t.Context(), size)
				queue = max(time.Until(free)-roundTrip, 0)
				free = time.Now().Add(roundTrip + queue + time.Duration(float64(size)/rate*1e9))
				time.AfterFunc(time.Until(free), done)
				sent += size
			}
			time.Sleep(time.Until(free) + time.Second)
			if got := float64(sent) / free.Sub(began).Seconds(); got < 0.95*rate || queue > 2*roundTrip {
				t.Errorf("a link of %.0f B/s carried %.0f, with a queue of %v", rate, got, queue)
			}
		})
	}
}
