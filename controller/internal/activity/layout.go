package activity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxFolderName leaves room for a number in the 255 bytes that file systems allow.
const maxFolderName = 200

// FolderNames makes a safe path element of each name. A repeat is numbered from 2,
// and so is a name that differs only in case, which macOS takes for the same.
func FolderNames(names []string) []string {
	safe := make([]string, len(names))
	for i, name := range names {
		safe[i] = folderName(name)
	}
	return numbered(safe)
}

// numbered makes names distinct, in place, by adding -2, -3 and so on to the repeats.
func numbered(names []string) []string {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[strings.ToLower(name)] = true
	}
	last := map[string]int{}
	for i, name := range names {
		key := strings.ToLower(name)
		last[key]++
		if last[key] == 1 {
			continue
		}
		for taken[fmt.Sprint(key, "-", last[key])] {
			last[key]++
		}
		names[i] = fmt.Sprint(name, "-", last[key])
	}
	return names
}

// folderName leaves a safe name as it is, and percent-encodes what is unsafe in any other.
func folderName(name string) string {
	unsafe := func(r rune) bool {
		return r == '/' || r == '\\' || r == utf8.RuneError || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	reserved := name == "." || name == ".." || strings.EqualFold(name, ".git")
	encodes := reserved || strings.ContainsFunc(name, unsafe)
	var b strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		part := name[:size]
		if encodes && (unsafe(r) || r == '%' || r == '.' && reserved) {
			part = "%" + strings.ReplaceAll(fmt.Sprintf("% X", part), " ", "%")
		}
		if b.Len()+len(part) > maxFolderName {
			break
		}
		b.WriteString(part)
		name = name[size:]
	}
	return cmp.Or(b.String(), "%00")
}

// Layout places the outputs of a run's jobs, as a fetch writes them: those of the last
// attempt at each call. all are the run's jobs in order, and epoch is the run's. A job
// that has not completed is listed whether or not it has left anything. No path holds another.
func Layout(epoch int, all []store.Job) (layout []jobs.Input) {
	places := placesOf(all)
	later := func(a, b int) bool {
		x, y := &all[a], &all[b]
		if x.Current(epoch) != y.Current(epoch) {
			return x.Current(epoch)
		}
		if x.Current(epoch) && x.CallIndex != y.CallIndex {
			return x.CallIndex > y.CallIndex
		}
		return x.Order > y.Order
	}
	last := map[string]int{}
	for i := range all {
		other, known := last[places[i]]
		begun := all[i].Store != "" || all[i].Origin != ""
		if begun && (!known || later(i, other)) {
			last[places[i]] = i
		}
	}
	// A resume may have turned a single step into a fan-out, or the reverse. Then STEP and STEP/ITEM
	// are both places, and only the later is kept, since one would lie inside the other.
	hidden := map[int]bool{}
	for place, i := range last {
		step, known := last[place[:max(strings.LastIndexByte(place, '/'), 0)]]
		if known && later(i, step) {
			hidden[step] = true
		} else if known {
			hidden[i] = true
		}
	}
	for place, i := range last {
		if input, some := outputsOf(all[i]); some && !hidden[i] {
			input.Path = place
			layout = append(layout, input)
		}
	}
	slices.SortFunc(layout, func(a, b jobs.Input) int { return strings.Compare(a.Path, b.Path) })
	return layout
}

// LayoutOf is Layout for just one of the jobs, which need not be a last attempt.
func LayoutOf(id string, all []store.Job) []jobs.Input {
	i := slices.IndexFunc(all, func(j store.Job) bool { return j.ID == id })
	if i < 0 {
		return nil
	}
	input, some := outputsOf(all[i])
	if !some {
		return nil
	}
	input.Path = placesOf(all)[i]
	return []jobs.Input{input}
}

// outputsOf says where a job's outputs lie, unless it is known to have none.
func outputsOf(rec store.Job) (_ jobs.Input, some bool) {
	if rec.Result != nil && rec.Result.Outputs != nil {
		return rec.Result.Outputs.At(""), true
	}
	return jobs.Input{Run: rec.Run, Job: rec.ID}, rec.Store != "" && rec.Status != jobs.Completed
}

// placesOf gives each job its path. A TOML step has named its own. A script's calls go by
// their labels, and the workflows that it nests by their names, numbered in the order of calling.
func placesOf(all []store.Job) []string {
	type owner struct{ name, call string }
	var names []string
	index := map[owner]int{}
	tops, rests := make([]int, len(all)), make([]string, len(all))
	for i, j := range all {
		top := owner{folderName(j.Label), j.CallPath}
		if j.Folder != "" {
			name, _, _ := strings.Cut(j.Folder, "/")
			top, rests[i] = owner{name, j.Nested}, j.Folder[len(name):]
		}
		if _, known := index[top]; !known {
			index[top] = len(names)
			names = append(names, top.name)
		}
		tops[i] = index[top]
	}
	names = numbered(names)
	for i, top := range tops {
		rests[i] = names[top] + rests[i]
	}
	return rests
}
