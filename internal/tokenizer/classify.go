package tokenizer

import "lodepipe/internal/unitext"

// window is how many bytes classify looks at.
const window = 64

// classifyGo gives a bit for each byte of the window that text starts with:
// ASCII letters and digits; those and punctuation; and space, tab, CR and LF.
func classifyGo(text string) (alphanumeric, visible, blank uint64) {
	gather := func(highBits uint64) uint64 { return highBits * 0x0002040810204081 >> 56 }
	for i := 0; i < window; i += 8 {
		word := unitext.Load8(text[i:])
		alphanumeric |= gather(unitext.Between(word|0x20*unitext.LowBits, 'a', 'z')|unitext.Between(word, '0', '9')) << i
		visible |= gather(unitext.Between(word, '!', '~')) << i
		blank |= gather(unitext.Between(word, ' ', ' ')|unitext.Between(word, '\t', '\n')|unitext.Between(word, '\r', '\r')) << i
	}
	return alphanumeric, visible, blank
}
