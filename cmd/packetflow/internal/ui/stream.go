package ui

import (
	"strings"
	"unicode/utf8"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

// blockSize is about the most text that one frame should have to lay out.
const blockSize = 4 << 10

// Stream adds text of any length to a pager as it arrives, cut into blocks.
type Stream struct {
	Pager *Pager
	// Paint makes a piece of the text clean and painted.
	Paint func(present.Style, string) string

	// open is the last block, which more text may still join, and text is what it holds.
	open *Block
	text string
}

// Add continues the text.
func (s *Stream) Add(text string) {
	if !s.Pager.IsLast(s.open) {
		s.open, s.text = nil, ""
	}
	text = s.text + text
	for text != "" {
		piece := text[:firstBlockEnd(text)]
		if s.open == nil {
			s.open = s.Pager.Add(nil)
		}
		s.open.Set(func(style present.Style) string { return s.Paint(style, piece) })
		s.text = piece
		text = text[len(piece):]
		if text != "" {
			s.open = nil
		}
	}
}

// firstBlockEnd finds the end of text's first block: that of a line if there is one.
func firstBlockEnd(text string) int {
	if len(text) <= blockSize {
		return len(text)
	}
	if end := strings.LastIndexByte(text[:blockSize], '\n'); end >= 0 {
		return end + 1
	}
	if escape := strings.LastIndexByte(text[:blockSize], '\x1b'); escape > blockSize-len("\x1b[00m") {
		return escape
	}
	end := blockSize
	for end > blockSize-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
