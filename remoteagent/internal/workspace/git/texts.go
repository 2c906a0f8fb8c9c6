package git

import (
	"context"
	"errors"
	"strings"
)

// Texts returns the contents of entries by their id. It leaves out any that has
// more bytes than each, or that would take them all past total.
func (g Git) Texts(ctx context.Context, entries []Entry, each, total int64) (map[string]string, error) {
	sizes, err := g.Sizes(ctx, entries)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	var ids strings.Builder
	var wanted []int
	for i, size := range sizes {
		if size >= 0 && size <= min(each, total) {
			total -= size
			wanted = append(wanted, i)
			ids.WriteString(entries[i].ID + "\n")
		}
	}
	out, err := g.Feed(ctx, ids.String(), "cat-file", "--buffer", "--batch")
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for _, i := range wanted {
		// Each object is a line about it, its bytes, and a newline.
		_, out, _ = strings.Cut(out, "\n")
		if int64(len(out)) < sizes[i] {
			return nil, errors.New("git cat-file gave less than it had announced")
		}
		texts[entries[i].ID] = out[:sizes[i]]
		out = strings.TrimPrefix(out[sizes[i]:], "\n")
	}
	return texts, nil
}
