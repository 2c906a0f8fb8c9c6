package tools

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// memoryLife is how long after its last turn a conversation's reads are remembered.
const memoryLife = 30 * 24 * time.Hour

// sight is what the model knows of one file.
type sight struct {
	// Sum is a hash of the file as the model last read or changed it.
	Sum string `json:"sum"`
	// Lines is how many it has been shown, from the first on and with no gap.
	Lines int `json:"lines,omitempty"`
	// Whole says that it has been shown all of the file, or wrote it.
	Whole bool `json:"whole,omitempty"`
	// unheard says that the read which made it Whole is part of the reply being
	// run, so the model wrote that reply's other calls without it.
	unheard bool
}

func sumOf(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// memory is what the model has seen of each file, by real path. Each turn of a
// conversation is a job of its own, so theirs is kept in a file between them.
// Whatever is lost of it only makes the model read a file again.
type memory struct {
	file string // empty if nothing outlasts the job

	mu      sync.Mutex
	sights  map[string]sight
	replies bool // whether the driver tells where each reply begins
}

func loadMemory(file string) *memory {
	m := &memory{file: file}
	data, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(data, &m.sights) != nil || m.sights == nil {
		m.sights = map[string]sight{}
	}
	return m
}

// save stores the memory for the conversation's next turn.
func (m *memory) save() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.file == "" || len(m.sights) == 0 {
		return
	}
	dir := filepath.Dir(m.file)
	data, _ := json.Marshal(m.sights)
	_ = os.MkdirAll(dir, 0o700)
	_ = os.WriteFile(m.file, data, 0o600) // a torn file loads as an empty one
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		info, err := other.Info()
		if err == nil && time.Since(info.ModTime()) > memoryLife {
			_ = os.Remove(filepath.Join(dir, other.Name()))
		}
	}
}

// NextReply says that the model has had the results of all calls so far.
func (s *Set) NextReply() {
	m := s.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies = true
	for path, seen := range m.sights {
		seen.unheard = false
		m.sights[path] = seen
	}
}

// read records that the model is shown a passage of a file with this text.
func (m *memory) read(real, text string, shown passage) {
	sum := sumOf(text)
	m.mu.Lock()
	defer m.mu.Unlock()
	seen := m.sights[real]
	if seen.Sum != sum {
		seen = sight{Sum: sum}
	}
	if !seen.Whole && shown.first <= seen.Lines+1 {
		seen.Lines = max(seen.Lines, shown.last)
		seen.Whole = shown.toEnd
		seen.unheard = shown.toEnd && m.replies
	}
	m.sights[real] = seen
}

// changed records the model's own change. whole says that it wrote all of text.
func (m *memory) changed(real, text string, whole bool) {
	sum := sumOf(text)
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.sights[real]
	m.sights[real] = sight{Sum: sum, Whole: whole || before.Whole, unheard: !whole && before.unheard}
}

var errChanged = errors.New("it has changed since you read it; read it again first")

// of returns what the model knows of a file that now has this text. It fails if
// the model knows another text.
func (m *memory) of(real, text string) (sight, error) {
	m.mu.Lock()
	seen, known := m.sights[real]
	m.mu.Unlock()
	if known && seen.Sum != sumOf(text) {
		return sight{}, errChanged
	}
	return seen, nil
}

// mayReplace says why the model does not know a file well enough to write text over it.
func (seen sight) mayReplace(old, text string) error {
	switch {
	case old == "":
		return nil
	case binary([]byte(old[:min(len(old), sniffed)])):
		return errors.New("it is a binary file of the user's; use shell to replace it")
	case !seen.Whole && seen.Lines > 0:
		return fmt.Errorf("you have read it only up to line %d; read on with offset %d first, or use edit_file", seen.Lines, seen.Lines+1)
	case !seen.Whole:
		return errors.New("it exists, and you have not read all of it; do that first with read_file, or use edit_file")
	case seen.unheard && compare(old, text).removed > 0:
		return errors.New("you wrote this call before you had read the file; look at what read_file gave, and call again")
	}
	return nil
}
