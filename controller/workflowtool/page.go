package workflowtool

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// maxPage bounds the part of a patch that goes into a model's context at once.
const maxPage = 32 << 10

// page keeps one page of all that is written to it, and counts the rest.
type page struct {
	from, total int
	kept        []byte
}

func (p *page) Write(chunk []byte) (int, error) {
	rest := chunk[min(max(p.from-p.total, 0), len(chunk)):]
	p.kept = append(p.kept, rest[:min(len(rest), maxPage+1-len(p.kept))]...)
	p.total += len(chunk)
	return len(chunk), nil
}

// length ends a full page with a line, or else with a character.
func (p *page) length() int {
	if len(p.kept) <= maxPage {
		return len(p.kept)
	}
	if end := bytes.LastIndexByte(p.kept[:maxPage], '\n'); end >= maxPage/2 {
		return end + 1
	}
	end := maxPage
	for end > maxPage-utf8.UTFMax && !utf8.RuneStart(p.kept[end]) {
		end--
	}
	return end
}

func (p *page) text() string { return string(p.kept[:p.length()]) }

// next is where the next page begins, or zero after the last.
func (p *page) next() int {
	if end := p.from + p.length(); end < p.total {
		return end
	}
	return 0
}

// withoutBinaries passes a patch on, less the encoded contents of binary files, which no model can read.
type withoutBinaries struct {
	to io.Writer
	// start is the beginning of the line under way, held back until it tells what line that is.
	start []byte
	// judged says that the line under way has been told apart already, and skipping that it is in a binary file's
	// contents.
	judged, skipping bool
}

const binaryMark = "GIT binary patch\n"

func (w *withoutBinaries) Write(chunk []byte) (int, error) {
	for piece := range bytes.Lines(chunk) {
		ended := piece[len(piece)-1] == '\n'
		if !w.judged {
			w.start = append(w.start, piece...)
			if !ended && len(w.start) < len(binaryMark) {
				continue
			}
			piece, w.start = w.start, nil
			w.skipping = w.skipping && !bytes.HasPrefix(piece, []byte("diff --git "))
		}
		switch {
		case !w.judged && string(piece) == binaryMark:
			w.skipping = true
			_, _ = io.WriteString(w.to, "[binary content left out]\n") // a page takes all
		case !w.skipping:
			_, _ = w.to.Write(piece)
		}
		w.judged = !ended
	}
	return len(chunk), nil
}
